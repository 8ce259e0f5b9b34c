"""One module a peer. Each job runs in a process of its own, so that its memory is its own."""
