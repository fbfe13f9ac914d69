/* The C++ exception that is ending the calling thread, through libstdc++. */
#pragma once

/* Its what(), if it is one of PyTorch's errors or a std::runtime_error; else NULL. */
const char *cpp_exception_text(void);
