/* gpushim explain. Its texts are generated from man/gpushim-diagnoses.7 and CUDA's headers. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "api/codes.h"
#include "api/types.h"
#include "base/nearest.h"
#include "cli/common/commands.h"
#include "engine/policy.h"

struct explanation {
    const char *id, *title, *text;
    int codes[24]; /* that it can arrive as, ending in 0 */
};

static const struct explanation explanations[] = {
#include "explanations.inc"
};

static int list_diagnoses(void) {
    puts("Usage: gpushim explain DIAGNOSIS|CODE\n\n"
         "A code is a number or a name, such as 209 or cudaErrorNoKernelImageForDevice.\n"
         "The diagnoses are:");
    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        printf("  %-18s  %s\n", explanations[i].id, explanations[i].title);
    return 0;
}

static void print_explanation(const struct explanation *explanation) {
    printf("%s: %s\n\n%s", explanation->id, explanation->title, explanation->text);
}

static bool arrives_as(const struct explanation *explanation, int code) {
    for (const int *each = explanation->codes; *each; each++)
        if (*each == code)
            return true;
    return false;
}

static int explain_code(int code) {
    const char *meaning = code ? code_meaning(LIBRARY_CUDA, code) : "success";
    if (!meaning && !code_name(code, 0))
        return complain("%d is not a CUDA error code that this version knows", code);
    printf("CUDA error %d%s%s\n", code, meaning ? ": " : "", meaning ? meaning : "");
    for (int i = 0; code_name(code, i); i++)
        printf("  %s\n", code_name(code, i));
    if (code_is_sticky(code))
        puts("\nIt is sticky: every later call that needs the context returns it too.");

    int causes = 0;
    for (size_t i = 0; i < COUNT_OF(explanations); i++) {
        if (!arrives_as(&explanations[i], code))
            continue;
        if (causes++ == 0)
            puts("\nThe code alone does not give the cause: run the program under gpushim for "
                 "that.\n"
                 "It can be reported as:");
        putchar('\n');
        print_explanation(&explanations[i]);
    }
    if (policy_is_answer(-1, code))
        puts("\nCorrect programs also get this code as a normal result, which is never reported.");
    else if (!causes && code)
        puts("\ngpushim has no diagnosis of its own for this code. A failure is reported as\n"
             "`unexplained`, with the call, its arguments, its stack and the driver's log.");
    return 0;
}

int command_explain(int count, char **arguments) {
    if (count > 2)
        return complain("explain takes one diagnosis or code, not %d", count - 1);
    const char *wanted = arguments[1];
    if (!wanted || equals(wanted, "--help") || equals(wanted, "-h"))
        return list_diagnoses();
    size_t digits = strspn(wanted, "0123456789");
    if (digits && digits < 9 && !wanted[digits])
        return explain_code((int)strtol(wanted, NULL, 10));

    if (strcasestr(wanted, "_STATUS_"))
        return complain(
            "`%.200s` is a library's own code; gpushim run shows the underlying CUDA error",
            wanted);

    const char *nearest = explanations[0].id;
    for (size_t i = 0; i < COUNT_OF(explanations); i++) {
        if (!strcasecmp(wanted, explanations[i].id)) {
            print_explanation(&explanations[i]);
            return 0;
        }
        if (name_distance(wanted, explanations[i].id) < name_distance(wanted, nearest))
            nearest = explanations[i].id;
    }
    for (int i = 0; i < API_CODE_NAME_COUNT; i++) {
        const char *name = &api_strings[api_code_names[i].name];
        if (!strcasecmp(wanted, name))
            return explain_code(api_code_names[i].value);
        if (name_distance(wanted, name) < name_distance(wanted, nearest))
            nearest = name;
    }
    if (name_distance(wanted, nearest) <= 1 + strlen(wanted) / 3)
        return complain("`%.200s` is not a diagnosis or error code; did you mean %s?", wanted,
                        nearest);
    return complain("`%.200s` is not a diagnosis or error code; `gpushim explain` lists them",
                    wanted);
}
