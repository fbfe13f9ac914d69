#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/demangle.h"
#include "report/render.h"
#include "system/process.h"

struct text render_json_start(struct arena *arena, const char *type) {
    struct text json = text_new(arena);
    struct timespec now;
    char host[HOST_NAME_SIZE];
    clock_gettime(CLOCK_REALTIME, &now);
    process_host(host);
    json_open(&json, NULL, '{');
    json_int(&json, "schema", JSON_SCHEMA);
    json_string(&json, "type", type);
    json_int(&json, "time_us", now.tv_sec * 1000000 + now.tv_nsec / 1000);
    json_string(&json, "host", host);
    json_int(&json, "pid", getpid());
    json_string(&json, "program", program_invocation_name);
    if (process_rank() >= 0)
        json_int(&json, "rank", process_rank());
    return json;
}

static void add_fixes(struct text *json, const struct finding *finding) {
    json_open(json, "fixes", '[');
    for (const struct fix *fix = finding->fixes; fix < finding->fixes + finding->fix_count; fix++) {
        json_open(json, NULL, '{');
        json_string(json, "text", fix->text);
        json_open(json, "commands", '[');
        for (int i = 0; i < fix->command_count; i++) {
            json_open(json, NULL, '{');
            json_string(json, "tool", fix->commands[i].label);
            json_string(json, "text", fix->commands[i].text);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct text render_json(const struct finding *finding, const char *held_because) {
    struct arena *arena = finding->arena;
    const struct stack *stack = finding->stack;
    struct text json = render_json_start(arena, "finding");
    json_int(&json, "thread", finding->thread);
    json_string(&json, "diagnosis", diagnosis_id(finding->diagnosis));
    json_string(&json, "cause", format(arena, "%016" PRIx64, finding->cause));
    json_string(&json, "summary", finding->summary);
    if (held_because) {
        json_bool(&json, "held", true);
        json_string(&json, "held_because", held_because);
    }
    json_string(&json, "call", finding->call);
    json_string(&json, "driver_call", finding->driver_call);
    if (finding->code == NO_CODE)
        json_string(&json, "code", NULL);
    else
        json_int(&json, "code", finding->code);
    json_string(&json, "library", finding->library);
    if (finding->kernel) {
        json_string(&json, "kernel", demangle(arena, finding->kernel));
        json_string(&json, "kernel_symbol", finding->kernel);
    }
    if (finding->evidence.length)
        text_add(&json, ",%s", finding->evidence.data);
    add_fixes(&json, finding);
    json_open(&json, "stack", '[');
    for (int i = stack ? stack->first : 0; stack && i < stack->count; i++)
        frame_json(&json, NULL, &stack->frames[i]);
    json_close(&json, ']');
    json_string(&json, "text", render_text(finding, NULL).data);
    text_add(&json, "}\n");
    return json;
}
