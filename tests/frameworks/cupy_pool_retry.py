import cupy

available, _ = cupy.cuda.runtime.memGetInfo()
for tenths in (6, 7):
    cupy.empty(available // 10 * tenths, dtype=cupy.uint8)
print("done")
