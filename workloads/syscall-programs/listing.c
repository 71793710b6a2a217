// SPDX-License-Identifier: BSD-3-Clause
// Prints "@perspective file ACCESS PATH" for the files of /proc and /sys that a program may open.
// ACCESS is d for a folder, w if the file may be written, and else r.
#include <ctype.h>
#include <dirent.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "check.h"
#include "programs.h"

enum { MOST_NAMES = 8192, GROUP_DEPTH = 3 };

/* Most folders of /sys are alike. So below each group's folder, a name counts only once. */
static bool is_new(const char *group, const char *name) {
    ENTRY entry = {0};
    TRY(asprintf(&entry.key, "%s %s", group, name));
    if (hsearch(entry, FIND) == NULL && hsearch(entry, ENTER) != NULL) {
        return true;
    }
    free(entry.key);
    return false;
}

static void list_below(const char *folder, const char *group, unsigned depth) {
    DIR *entries = opendir(folder);
    if (entries == NULL) {
        return;
    }
    if (depth <= GROUP_DEPTH) {
        printf("@perspective file d %s\n", folder);
        group = folder;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;) {
        const char *name = entry->d_name;
        char *path = NULL;
        TRY(asprintf(&path, "%s/%s", folder, name));
        if (entry->d_type == DT_DIR && name[0] != '.' && !isdigit(name[0])) {
            list_below(path, group, depth + 1);
        } else if (entry->d_type == DT_REG && is_new(group, name)) {
            const bool writable = access(path, W_OK) == 0;
            if (writable || access(path, R_OK) == 0) {
                printf("@perspective file %c %s\n", writable ? 'w' : 'r', path);
            }
        }
        free(path);
    }
    closedir(entries);
}

void list_files(void) {
    EXPECT(hcreate(MOST_NAMES) != 0);
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    list_below("/proc", "", 1);
    list_below("/proc/self", "", 2);
    list_below("/sys", "", 1);
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
}
