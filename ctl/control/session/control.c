// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How stop, dump and status reach a running collector. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "control/session/control.h"
#include "lib/array.h"
#include "lib/compare.h"
#include "lib/file.h"
#include "lib/user.h"

#define RUN_DIR "/run/rprof"
#define BACKLOG 64

/* A client that stalls holds up collection for this long, at most. */
#define SERVER_PATIENCE_S 2
/* For the receipt. The answer may take longer: a stop first writes the report, if there is one. */
#define CLIENT_PATIENCE_S 20

static struct sockaddr_un address_of(uint32_t session)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), RUN_DIR "/%u.sock", session);
	return address;
}

static void set_patience(int fd, int seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

int control_listen(uint32_t session, struct error *err)
{
	const struct sockaddr_un address = address_of(session);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (!mkdir(RUN_DIR, 0755))
		chmod(RUN_DIR, 0755);
	/* The module gave out this id just now, so a socket with it is a dead collector's. */
	unlink(address.sun_path);
	if (fd >= 0 && !bind(fd, (const struct sockaddr *)&address, sizeof(address)) &&
	    !chmod(address.sun_path, 0600) && !chown(address.sun_path, caller().uid, -1) &&
	    !listen(fd, BACKLOG))
		return fd;

	fail(err, "cannot create %s: %m; make sure that /run is writable", address.sun_path);
	control_unlisten(session, fd);
	return -1;
}

void control_unlisten(uint32_t session, int listener)
{
	const struct sockaddr_un address = address_of(session);

	if (listener < 0)
		return;
	unlink(address.sun_path);
	close(listener);
}

int control_accept(int listener, enum control_request *request)
{
	struct sockaddr_un from;
	socklen_t from_len = sizeof(from), len = sizeof(struct ucred);
	const int client = accept4(listener, (struct sockaddr *)&from, &from_len, SOCK_CLOEXEC);
	struct ucred peer;
	char byte;

	if (client < 0)
		return -1;
	set_patience(client, SERVER_PATIENCE_S);
	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &len) ||
	    read(client, &byte, 1) != 1 || send(client, &byte, 1, MSG_NOSIGNAL) != 1) {
		close(client);
		return -1;
	}
	if (byte == CONTROL_STOP && peer.uid != geteuid()) {
		control_answer(client, EXIT_FAILED,
			       "stopping a session needs root; run rprofctl with sudo");
		return -1;
	}
	*request = byte;
	return client;
}

void control_answer(int client, enum exit_status status, const char *text)
{
	const char byte = status;

	if (send(client, &byte, 1, MSG_NOSIGNAL) == 1)
		send(client, text, strlen(text), MSG_NOSIGNAL);
	close(client);
}

void control_leave_word(uint32_t session, const char *text)
{
	char *path = xasprintf(RUN_DIR "/%u.failed", session);
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd >= 0) {
		dprintf(fd, "session %u has ended: %s", session, text);
		close(fd);
	}
	free(path);
}

bool control_pass_on_word(void)
{
	bool any = false;
	glob_t found;

	if (glob(RUN_DIR "/[0-9]*.failed", 0, NULL, &found))
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const int fd = open_regular(found.gl_pathv[i]);
		struct error word = {};

		if (fd < 0)
			continue;
		if (read(fd, word.text, sizeof(word.text) - 1) > 0 && !unlink(found.gl_pathv[i])) {
			say("%s", word.text);
			any = true;
		}
		close(fd);
	}
	globfree(&found);
	return any;
}

static int dial(uint32_t session)
{
	const struct sockaddr_un address = address_of(session);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int error;

	set_patience(fd, CLIENT_PATIENCE_S);
	if (!connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return fd;
	error = errno == ECONNREFUSED ? ENOENT : errno;
	close(fd);
	errno = error;
	return -1;
}

struct session_ids control_sessions(void)
{
	struct session_ids list = {};
	glob_t found;

	if (glob(RUN_DIR "/[0-9]*.sock", GLOB_NOSORT, NULL, &found))
		return list;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const uint32_t id = strtoul(basename(found.gl_pathv[i]), NULL, 10);
		const int fd = dial(id);

		if (fd >= 0 || errno != ENOENT)
			array_append(list.ids, list.count, id);
		if (fd >= 0)
			close(fd);
	}
	globfree(&found);
	if (list.count)
		qsort(list.ids, list.count, sizeof(*list.ids), by_u32);
	return list;
}

static int unreachable(uint32_t session, int error, struct error *err)
{
	if (error == EACCES)
		fail(err,
		     "session %u is another user's, and reaching it needs root; run rprofctl with sudo",
		     session);
	else if (error == EAGAIN)
		fail(err,
		     "the collector of session %u does not answer; if it is stopped, let it go on with: pkill -CONT rprofctl",
		     session);
	else
		fail(err, "there is no session %u; list the running ones with: rprofctl status",
		     session);
	errno = error == EACCES || error == EAGAIN ? error : ENOENT;
	return -1;
}

int control_ask(uint32_t session, enum control_request request, char **text, struct error *err)
{
	const int fd = dial(session);
	const char byte = request;
	size_t size = 0;
	FILE *stream;
	int status;

	*text = NULL;
	if (fd < 0)
		return unreachable(session, errno, err);

	send(fd, &byte, 1, MSG_NOSIGNAL);
	stream = fdopen(fd, "r");
	errno = ENOENT;
	status = stream ? fgetc(stream) : EOF;
	if (status != EOF) {
		set_patience(fd, 0);
		status = fgetc(stream);
	}
	if (status == EOF) {
		status = errno;
		stream ? fclose(stream) : close(fd);
		return unreachable(session, status, err);
	}
	if (getdelim(text, &size, '\0', stream) < 0) {
		free(*text);
		*text = xstrdup("");
	}
	fclose(stream);
	return status;
}
