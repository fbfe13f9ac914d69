/* The exceptions that a GPU core dump can name. */
#pragma once

struct exception_kind {
    int code;         /* the error that is nearest in meaning */
    const char *text; /* what the kernel did; NULL if that error says it all */
    const char *fix;  /* NULL if that error's will do */
};

/* An unknown one is an unspecified launch failure. */
struct exception_kind exception_kind(unsigned exception);
