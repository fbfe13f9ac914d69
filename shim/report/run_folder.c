#include "report/run_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "system/file.h"

const char *tool_argument_file(char *const *arguments, int index, bool *is_output) {
    static const char outputs[][28] = {"-o",
                                       "--output-file",
                                       "--create",
                                       "--embedded-fatbin",
                                       "--register-link-binaries",
                                       "--gen_c_file_name",
                                       "--stub_file_name",
                                       "--gen_device_file_name"};
    const char *argument = arguments[index];
    const char *equal_sign = *argument == '-' ? strrchr(argument, '=') : NULL;
    *is_output = false;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        *is_output |= equal_sign
                          ? starts_with(argument, outputs[i]) && argument[strlen(outputs[i])] == '='
                          : equals(arguments[index - 1], outputs[i]);
    return equal_sign ? equal_sign + 1 : argument;
}

bool tool_keep_file(const char *from, const char *to) {
    struct bytes file;
    if (!file_map(from, &file))
        return false;
    int descriptor = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    size_t done = 0;
    for (ssize_t step; descriptor >= 0 && done < file.size &&
                       (step = write(descriptor, file.data + done, file.size - done)) > 0;)
        done += (size_t)step;
    file_unmap(file);
    return descriptor >= 0 && !close(descriptor) && done == file.size;
}

void run_folder_remove(const char *path) {
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(path);
}
