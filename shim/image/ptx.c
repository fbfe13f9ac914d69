#include "image/ptx.h"

#include "image/versions.h"

/* How many of a kernel's callees are read. Each costs a pass over the text. */
#define MOST_FUNCTIONS 16

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool is_digit(uint8_t letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_in_word(uint8_t letter) {
    return ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || is_digit(letter) ||
           letter == '_' || letter == '$' || letter == '%' || letter == '.';
}

/* What follows the first `end` in `text`; nothing if there is none. */
static struct bytes after(struct bytes text, const char *end) {
    const uint8_t *found = text.data ? memmem(text.data, text.size, end, strlen(end)) : NULL;
    return found ? bytes_from(text, (size_t)(found - text.data) + strlen(end)) : (struct bytes){0};
}

/* Takes one word or punctuation mark off `rest`. Empty at the end. */
static struct bytes next_token(struct bytes *rest) {
    for (uint8_t first; (first = u8_at(*rest, 0));) {
        if (first <= ' ') {
            *rest = bytes_from(*rest, 1);
        } else if (first == '/' && u8_at(*rest, 1) == '/') {
            *rest = after(*rest, "\n");
        } else if (first == '/' && u8_at(*rest, 1) == '*') {
            *rest = after(bytes_from(*rest, 2), "*/");
        } else if (first == '"') {
            *rest = after(bytes_from(*rest, 1), "\"");
        } else {
            size_t length = 1;
            while (is_in_word(first) && is_in_word(u8_at(*rest, length)))
                length++;
            struct bytes token = bytes_slice(*rest, 0, length);
            *rest = bytes_from(*rest, length);
            return token;
        }
    }
    return (struct bytes){0};
}

static bool token_is(struct bytes token, const char *expected) {
    return token.size == strlen(expected) && bytes_start_with(token, expected);
}

/* Takes up to three digits off `rest`. */
static int take_number(struct bytes *rest) {
    int number = 0;
    for (int digits = 0; digits < 3 && is_digit(u8_at(*rest, 0)); digits++) {
        number = number * 10 + u8_at(*rest, 0) - '0';
        *rest = bytes_from(*rest, 1);
    }
    return number;
}

/* "8.4" gives 84. */
static int read_version(struct bytes text) {
    int major = take_number(&text);
    if (u8_at(text, 0) != '.')
        return 0;
    text = bytes_from(text, 1);
    int minor = take_number(&text);
    return major * 10 + MIN(minor, 9);
}

/* .target lists the arch among options such as `debug`. */
static bool read_target(struct bytes *rest, struct target *target) {
    do {
        struct bytes token = next_token(rest);
        if (bytes_start_with(token, "sm_") || bytes_start_with(token, "compute_")) {
            token = after(token, "_");
            target->arch = (uint16_t)take_number(&token);
            if (token_is(token, "a") || token_is(token, "f"))
                target->suffix = (char)u8_at(token, 0);
            return target->arch != 0;
        }
    } while (token_is(next_token(rest), ","));
    return false;
}

static struct bytes without_byte_order_mark(struct bytes text) {
    return bytes_start_with(text, byte_order_mark) ? bytes_from(text, strlen(byte_order_mark))
                                                   : text;
}

bool ptx_read(struct bytes text, struct image *image) {
    struct bytes rest = without_byte_order_mark(text);
    if (!token_is(next_token(&rest), ".version"))
        return false;
    image->format = IMAGE_PTX;
    if (bytes_start_with(text, byte_order_mark))
        image->damage = DAMAGE_BYTE_ORDER_MARK;

    struct bytes banner = bytes_slice(text, 0, text.size - rest.size);
    int release = read_version(after(banner, "Cuda compilation tools, release "));
    struct target target = {.kind = TARGET_PTX,
                            .ptx_version = (uint16_t)read_version(next_token(&rest))};
    image->toolkit_inferred = !release;
    image->toolkit =
        release ? release / 10 * 1000 + release % 10 * 10 : cuda_version_of_ptx(target.ptx_version);
    if (token_is(next_token(&rest), ".target") && read_target(&rest, &target))
        image_add_target(image, target);
    else
        image->damage = DAMAGE_NO_TARGET;
    return true;
}

void ptx_list_symbols(struct bytes text, struct symbol_list *symbols) {
    struct bytes rest = without_byte_order_mark(text);
    enum symbol_kind declaring = 0;
    size_t depth = 0;
    symbols->complete = true;
    for (struct bytes token; symbols->complete && (token = next_token(&rest)).size;) {
        uint8_t first = token.data[0];
        if (first == '{' || first == '(') {
            depth++;
        } else if (first == '}' || first == ')') {
            depth -= depth > 0;
        } else if (depth) {
            continue;
        } else if (token_is(token, ".entry")) {
            declaring = SYMBOL_KERNEL;
        } else if (token_is(token, ".global") || token_is(token, ".const")) {
            declaring = SYMBOL_VARIABLE;
        } else if (declaring && is_in_word(first) && first != '.' && !is_digit(first)) {
            if (first != '$')
                symbols_add(symbols, declaring, (const char *)token.data, token.size);
            declaring = 0;
        }
    }
}

int ptx_parameter_count(struct bytes text, const char *kernel) {
    struct bytes token;
    int count = 0;
    while ((token = next_token(&text)).size &&
           !(token_is(token, ".entry") && token_is(next_token(&text), kernel)))
        continue;
    while ((token = next_token(&text)).size && !token_is(token, "{"))
        count += bytes_start_with(token, ".param");
    return token.size ? count : -1;
}

/* What lies between the braces of a kernel or a function; nothing if it is only declared. */
static struct bytes body_of(struct bytes text, struct bytes name) {
    struct bytes body = {0};
    bool is_named = false;
    size_t depth = 0;
    for (struct bytes token; (token = next_token(&text)).size;) {
        if (token_is(token, "{") && !depth++)
            body = text;
        else if (token_is(token, "}") && depth && !--depth && is_named)
            return bytes_slice(body, 0, body.size - text.size);
        else if (!depth && bytes_equal(token, name))
            is_named = true;
        else if (!depth && token_is(token, ";"))
            is_named = false;
    }
    return (struct bytes){0};
}

/* `rest` follows a call's opcode. The result, in parentheses, comes before the name. */
static struct bytes callee_of(struct bytes rest) {
    struct bytes token = next_token(&rest);
    if (!token_is(token, "("))
        return token;
    rest = after(after(rest, ")"), ",");
    return next_token(&rest);
}

enum answer {
    NO,
    YES,
    CANNOT_TELL
};

/* Does the kernel, or a function that it calls, have a word that passes this test? */
static enum answer reaches(struct bytes text, const char *kernel, bool (*passes)(struct bytes)) {
    struct bytes names[MOST_FUNCTIONS] = {{(const uint8_t *)kernel, strlen(kernel)}};
    enum answer answer = NO;
    for (size_t next = 0, count = 1; next < count; next++) {
        struct bytes body = body_of(text, names[next]);
        answer = body.size || next ? answer : CANNOT_TELL;
        for (struct bytes token; (token = next_token(&body)).size;) {
            if (passes(token))
                return YES;
            if (!token_is(token, "call") && !bytes_start_with(token, "call."))
                continue;
            struct bytes callee = callee_of(body);
            size_t at = 0;
            while (at < count && !bytes_equal(names[at], callee))
                at++;
            if (at == MOST_FUNCTIONS || bytes_start_with(callee, "%"))
                answer = CANNOT_TELL;
            else if (at == count)
                names[count++] = callee;
        }
    }
    return answer;
}

static bool is_malloc(struct bytes token) {
    return token_is(token, "malloc");
}

static bool is_barrier(struct bytes token) {
    return (bytes_start_with(token, "bar.") && !bytes_start_with(token, "bar.warp")) ||
           bytes_start_with(token, "barrier.");
}

static bool declares_shared(struct bytes token) {
    return token_is(token, ".shared");
}

bool ptx_kernel_calls_malloc(struct bytes text, const char *kernel) {
    return reaches(text, kernel, is_malloc) == YES;
}

bool ptx_kernel_has_barrier(struct bytes text, const char *kernel) {
    return reaches(text, kernel, is_barrier) == YES;
}

bool ptx_kernel_lacks_static_shared(struct bytes text, const char *kernel) {
    struct bytes rest = text;
    size_t depth = 0;
    /* Any kernel may use an array that is declared outside them all. */
    for (struct bytes last = {0}, token; (token = next_token(&rest)).size; last = token) {
        depth += token_is(token, "{");
        depth -= depth && token_is(token, "}");
        if (!depth && declares_shared(token) && !token_is(last, ".extern"))
            return false;
    }
    return reaches(text, kernel, declares_shared) == NO;
}
