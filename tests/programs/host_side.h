/* What nvcc gives a .cu file by itself, so that clang-tidy can read one as C++. */
#pragma once

#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#define __launch_bounds__(...)
void __syncthreads();
void __trap();
void __nanosleep(unsigned nanoseconds);
template <typename T>
cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, size_t size);
template <typename T> cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t size);
long clock64();

template <typename... T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, void (*)(T...));
template <typename... T> cudaError_t cudaFuncSetAttribute(void (*)(T...), cudaFuncAttribute, int);
