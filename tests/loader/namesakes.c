/* A library that is not CUDA, with names that look like CUDA's or are the same. */
#define DEFINE(name)                                                                               \
    int name(void) {                                                                               \
        return 42;                                                                                 \
    }

DEFINE(cudnnCreate)
DEFINE(cublasCreate_v2)
DEFINE(curl_easy_init)
DEFINE(cuInit)
DEFINE(cudaMalloc)
DEFINE(which)
