"""Takes all of the first GPU's memory, then frees one block for each line that it reads.

It appends a line to the file named by its argument whenever it has done either.
"""

import ctypes
import sys

BLOCK_SIZE = 128 << 20
CUDA_ERROR_OUT_OF_MEMORY = 2


def check(status):
    if status != 0:
        sys.exit(f"the CUDA driver gave error {status}")


def take_all(cuda):
    blocks = []
    while True:
        block = ctypes.c_uint64()
        status = cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(BLOCK_SIZE))
        if status == CUDA_ERROR_OUT_OF_MEMORY:
            return blocks
        check(status)
        blocks.append(block)


def main():
    cuda = ctypes.CDLL("libcuda.so.1")
    device, context = ctypes.c_int(), ctypes.c_void_p()
    check(cuda.cuInit(0))
    check(cuda.cuDeviceGet(ctypes.byref(device), 0))
    check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device))
    check(cuda.cuCtxSetCurrent(context))
    blocks = take_all(cuda)
    with open(sys.argv[1], "a") as log:
        print("full", file=log, flush=True)
        for _ in sys.stdin:
            check(cuda.cuMemFree_v2(blocks.pop()))
            print("freed", file=log, flush=True)


if __name__ == "__main__":
    main()
