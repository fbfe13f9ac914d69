#include "system/stacks/python_exception.h"

#include <dlfcn.h>
#include <unistd.h>

#include "system/loader/loader.h"

enum {
    TAKES_NO_ARGUMENTS = 4, /* METH_NOARGS */
};

typedef struct object *object;

struct method {
    const char *name;
    object (*function)(object self, object unused);
    int flags;
    const char *help;
};

static struct {
    int (*Py_AddPendingCall)(int (*)(void *), void *);
    object (*PyImport_ImportModule)(const char *);
    object (*PyCFunction_NewEx)(const struct method *, object, object);
    object (*PyObject_CallMethod)(object, const char *, const char *, ...);
    object (*PyObject_GetAttrString)(object, const char *);
    object (*PySys_GetObject)(const char *);
    object (*PyTuple_GetItem)(object, long);
    const char *(*PyUnicode_AsUTF8AndSize)(object, long *);
    long (*PyLong_AsLong)(object);
    object (*PyDict_GetItemString)(object, const char *);
    void (*PyErr_Clear)(void);
    int (*PyErr_ExceptionMatches)(object);
    object *PyExc_Exception;
    void (*Py_IncRef)(object), (*Py_DecRef)(object);
    object _Py_NoneStruct; /* NOLINT(bugprone-reserved-identifier): Python's name for None */
} api;

typedef void (*listener)(const struct python_exception *exception);
static _Atomic listener listeners[2];

/* A new reference, or NULL for None and for any failure. */
static object get(object owner, const char *name) {
    object value = owner ? api.PyObject_GetAttrString(owner, name) : NULL;
    api.PyErr_Clear();
    if (value != api._Py_NoneStruct)
        return value;
    api.Py_DecRef(value);
    return NULL;
}

/* For an attribute that its owner keeps alive. */
static object peek(object owner, const char *name) {
    object value = get(owner, name);
    api.Py_DecRef(value);
    return value;
}

/* Its first line; NULL unless it is a string. */
static const char *text_of(struct arena *arena, object string) {
    const char *text = string ? api.PyUnicode_AsUTF8AndSize(string, NULL) : NULL;
    api.PyErr_Clear();
    return text ? format(arena, "%.*s", (int)MIN(strcspn(text, "\n"), KIB), text) : NULL;
}

static const char *text_in(struct arena *arena, object owner, const char *name) {
    object value = get(owner, name);
    const char *text = text_of(arena, value);
    api.Py_DecRef(value);
    return text;
}

static object code_at(object traceback) {
    return peek(peek(traceback, "tb_frame"), "f_code");
}

static struct python_frame line_of(struct arena *arena, object traceback) {
    object chosen = traceback;
    bool is_own = false;
    for (; traceback; traceback = peek(traceback, "tb_next")) {
        struct arena scratch = *arena;
        const char *file = text_in(&scratch, code_at(traceback), "co_filename");
        chosen = !is_own || (file && python_file_is_own(file)) ? traceback : chosen;
        is_own |= file && python_file_is_own(file);
    }
    object number = get(chosen, "tb_lineno");
    struct python_frame line = {text_in(arena, code_at(chosen), "co_name"),
                                text_in(arena, code_at(chosen), "co_filename"),
                                number ? (int)api.PyLong_AsLong(number) : 0, is_own};
    api.Py_DecRef(number);
    return line;
}

/* pytest also sets last_value, for exceptions that it has caught: their frames have a caller. */
static object at_exit(object self, object unused) {
    TEMPORARY_ARENA(arena, 16 * KIB);
    object error = api.PySys_GetObject("last_value");
    object traceback = peek(error, "__traceback__");
    object caller = get(peek(traceback, "tb_frame"), "f_back");
    if (traceback && !caller) {
        object arguments = get(error, "args");
        struct python_exception exception = {
            .message = text_of(&arena, arguments ? api.PyTuple_GetItem(arguments, 0) : NULL)};
        exception.type = text_in(&arena, peek(error, "__class__"), "__name__");
        exception.line = line_of(&arena, traceback);
        api.Py_DecRef(arguments);
        for (size_t i = 0; exception.type && exception.line.file && i < COUNT_OF(listeners); i++) {
            listener tell = atomic_exchange(&listeners[i], NULL);
            if (tell)
                tell(&exception);
        }
    }
    api.Py_DecRef(caller);
    api.PyErr_Clear();
    api.Py_IncRef(api._Py_NoneStruct);
    return api._Py_NoneStruct;
}

/* A worker that is forked from a notebook inherits the last error of a cell. */
static object earlier_error;
static int hooked_in; /* a pid */

/* atexit's functions wait for all threads but daemons, and one of those may never end. */
static object before_joining_threads(object self, object unused) {
    if (hooked_in == getpid() && api.PySys_GetObject("last_value") != earlier_error)
        return at_exit(self, unused);
    api.Py_IncRef(api._Py_NoneStruct);
    return api._Py_NoneStruct;
}

static void add_hook(object owner, const char *adds, const struct method *method) {
    object function = owner ? api.PyCFunction_NewEx(method, NULL, NULL) : NULL;
    api.Py_DecRef(function ? api.PyObject_CallMethod(owner, adds, "O", function) : NULL);
    api.Py_DecRef(function);
    api.PyErr_Clear();
}

/* Python calls this on its main thread, between two instructions. */
static int register_at_exit(void *unused) {
    static const struct method last = {"gpushim", at_exit, TAKES_NO_ARGUMENTS, NULL};
    static const struct method first = {"gpushim", before_joining_threads, TAKES_NO_ARGUMENTS,
                                        NULL};
    object module = api.PyImport_ImportModule("atexit");
    /* The import runs Python code, so the program's KeyboardInterrupt may be raised in it. */
    if (!module && !api.PyErr_ExceptionMatches(*api.PyExc_Exception))
        return -1;
    add_hook(module, "register", &last);
    api.Py_DecRef(module);
    object modules = api.PySys_GetObject("modules");
    object threading = modules ? api.PyDict_GetItemString(modules, "threading") : NULL;
    hooked_in = getpid();
    earlier_error = api.PySys_GetObject("last_value");
    add_hook(peek(threading, "_threading_atexits"), "append", &first);
    return 0;
}

#define FIND(name) (api.name = loader_symbol(RTLD_DEFAULT, #name))

void python_watch_exception(void (*tell)(const struct python_exception *exception)) {
    if (!python_is_connected)
        return;
    int begun = loader_begin();
    int (*is_initialized)(void) = loader_symbol(RTLD_DEFAULT, "Py_IsInitialized");
    listener first = NULL;
    if (!atomic_compare_exchange_strong(&listeners[0], &first, tell) && first != tell)
        listeners[1] = tell;
    if (FIND(Py_AddPendingCall) && FIND(PyImport_ImportModule) && FIND(PyCFunction_NewEx) &&
        FIND(PyObject_CallMethod) && FIND(PyObject_GetAttrString) && FIND(PySys_GetObject) &&
        FIND(PyTuple_GetItem) && FIND(PyUnicode_AsUTF8AndSize) && FIND(PyLong_AsLong) &&
        FIND(PyDict_GetItemString) && FIND(PyErr_Clear) && FIND(PyErr_ExceptionMatches) &&
        FIND(PyExc_Exception) && FIND(Py_IncRef) && FIND(Py_DecRef) && FIND(_Py_NoneStruct) &&
        is_initialized && is_initialized())
        api.Py_AddPendingCall(register_at_exit, NULL);
    loader_end(begun);
}
