/* CUDA arrays: the opaque memory behind textures. */
#pragma once

#include "evidence/inquiry/inquiry.h"

/* All zero unless the array was seen to be made, and is still alive. */
CUDA_ARRAY3D_DESCRIPTOR array_descriptor(word array);

/* In bytes; 0 for a compressed or planar format. */
unsigned array_element_size(CUarray_format format, unsigned channels);
