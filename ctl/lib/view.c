// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells whether a file that was not found through one process may be found through another. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/proc.h"
#include "lib/view.h"

static int stat_of(pid_t pid, const char *name, struct stat *st)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return stat(path, st);
}

struct view view_of(pid_t pid)
{
	const long uid = proc_status(pid, pid, "Uid");
	struct stat root, mounts;

	if (uid < 0 || stat_of(pid, "ns/mnt", &mounts) || stat_of(pid, "root", &root))
		return (struct view){};
	return (struct view){ root.st_dev, root.st_ino, mounts.st_ino, uid };
}

bool view_is_same(struct view a, struct view b)
{
	return a.mounts && !memcmp(&a, &b, sizeof(a));
}
