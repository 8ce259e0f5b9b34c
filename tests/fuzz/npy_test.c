/* NumPy's arrays. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

const char fuzz_name[] = "npy";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0) fuzz_table(bytes, size);
    return 0;
}
