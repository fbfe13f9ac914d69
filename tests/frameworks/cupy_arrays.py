import cupy

x = cupy.arange(4096, dtype=cupy.float32).reshape(64, 64)
double = cupy.ElementwiseKernel("float32 x", "float32 y", "y = 2 * x", "twice")
print(
    float(double(x).sum()),
    float((cupy.eye(64, dtype=cupy.float32) @ x).max()),
    float(cupy.sort(x.ravel())[-1]),
)
