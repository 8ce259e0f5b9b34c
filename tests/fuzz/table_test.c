/* Text tables. */
#include "tests/fuzz/fuzz.h"

const char fuzz_name[] = "table";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0 || (bytes[0] != 0x89 && bytes[0] != 0x93)) /* HDF5 and .npy */
        fuzz_table(bytes, size);
    return 0;
}
