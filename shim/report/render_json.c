#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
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
    json_text(&json, "type", type);
    json_int(&json, "time_us", now.tv_sec * 1000000 + now.tv_nsec / 1000);
    json_text(&json, "host", host);
    json_int(&json, "pid", getpid());
    json_text(&json, "program", program_invocation_name);
    if (process_rank() >= 0)
        json_int(&json, "rank", process_rank());
    if (process_test_variable())
        json_text(&json, "test", process_test_name(arena, process_test_variable()));
    return json;
}

static void add_python(struct text *json, const struct python_stack *python) {
    json_open(json, "python", '[');
    for (const struct python_frame *frame = python->frames; frame < python->frames + python->count;
         frame++) {
        json_open(json, NULL, '{');
        json_text(json, "function", frame->function);
        json_text(json, "file", frame->file);
        json_int(json, "line", frame->line);
        json_bool(json, "own", frame->is_own);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void render_fixes_json(struct text *json, const struct finding *finding) {
    json_open(json, "fixes", '[');
    for (const struct fix *fix = finding->fixes; fix < finding->fixes + finding->fix_count; fix++) {
        json_open(json, NULL, '{');
        json_text(json, "text", fix->text);
        json_open(json, "commands", '[');
        for (int i = 0; i < fix->command_count; i++) {
            json_open(json, NULL, '{');
            json_text(json, "tool", fix->commands[i].label);
            json_text(json, "text", fix->commands[i].text);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct text render_json(const struct finding *finding, struct ruling ruling) {
    struct arena *arena = finding->arena;
    const struct stack *stack = finding->stack;
    struct text json = render_json_start(arena, "finding");
    json_text(&json, "command", process_command(arena));
    json_text(&json, "user", getenv("USER"));
    json_text(&json, "home", getenv("HOME"));
    json_int(&json, "thread", finding->thread);
    json_text(&json, "diagnosis", diagnosis_id(finding->diagnosis));
    json_text(&json, "cause", format(arena, "%016" PRIx64, finding->cause));
    json_text(&json, "summary", finding->summary);
    if (ruling.why) {
        json_bool(&json, "held", true);
        json_text(&json, "held_because", ruling.why);
        json_bool(&json, "probe", ruling.voice == VOICE_PROBE);
    }
    json_text(&json, "call", finding->call);
    json_text(&json, "driver_call", finding->driver_call);
    if (finding->code == NO_CODE)
        json_text(&json, "code", NULL);
    else
        json_int(&json, "code", finding->code);
    json_text(&json, "library", finding->library);
    if (finding->kernel) {
        json_text(&json, "kernel", demangle(arena, finding->kernel));
        json_text(&json, "kernel_symbol", finding->kernel);
    }
    if (finding->evidence.length)
        text_add(&json, ",%s", finding->evidence.data);
    render_fixes_json(&json, finding);
    json_open(&json, "stack", '[');
    for (int i = stack ? stack->first : 0; stack && i < stack->count; i++)
        frame_json(&json, NULL, &stack->frames[i]);
    json_close(&json, ']');
    if (finding->python && finding->python->count)
        add_python(&json, finding->python);
    json_text(&json, "text", render_text(finding, REPORTED).data);
    text_add(&json, "}\n");
    return json;
}
