#include "cli/summary/github.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/summary/render.h"

/* `more` has the other characters that would end the field. */
static void print_escaped(FILE *stream, const char *text, const char *more) {
    for (; *text; text++)
        fprintf(stream, strchr("%\r\n", *text) || strchr(more, *text) ? "%%%02X" : "%c", *text);
}

static const char *in_workspace(const char *file) {
    const char *workspace = getenv("GITHUB_WORKSPACE");
    return workspace && starts_with(file, workspace) && file[strlen(workspace)] == '/'
               ? file + strlen(workspace) + 1
               : file;
}

static void annotate(FILE *stream, const struct entry *entry) {
    SCRATCH_ARENA(scratch);
    const struct logged_finding *finding = entry->finding;
    fprintf(stream, "::%s ", entry->verdict == VERDICT_WARNING ? "warning" : "error");
    if (finding->file) {
        fputs("file=", stream);
        print_escaped(stream, printable(&scratch, in_workspace(finding->file)), ":,");
        fprintf(stream, ",line=%d,", finding->line);
    }
    fputs("title=", stream);
    print_escaped(stream, printable(&scratch, format(&scratch, "gpushim %s", finding->diagnosis)),
                  ":,");
    fputs("::", stream);
    print_escaped(stream, render_report(&scratch, entry, false), "");
    fputc('\n', stream);
}

uint64_t github_stop_commands(FILE *stream) {
    uint64_t token = 0;
    syscall(SYS_getrandom, &token, sizeof token, 0);
    fprintf(stream, "::stop-commands::%016" PRIx64 "\n", token);
    return token;
}

void github_resume_commands(FILE *stream, uint64_t token) {
    fprintf(stream, "::%016" PRIx64 "::\n", token);
}

void render_for_github(const struct summary *summary, FILE *stream, bool with_mentions) {
    if (!(with_mentions ? summary->count : summary->errors + summary->warnings))
        return;
    uint64_t token = github_stop_commands(stream);
    render_text(summary, stream, with_mentions);
    github_resume_commands(stream, token);
    for (size_t i = 0; i < summary->errors + summary->warnings; i++)
        annotate(stream, &summary->entries[i]);
}
