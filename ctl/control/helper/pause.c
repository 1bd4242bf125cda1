// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Holds a process still by ptrace, which the kernel undoes when the tracer ends, however it ends.
 * SIGSTOP would outlive a killed rprofctl, and a shell or a supervisor would act on it.
 *
 * The tracer is a child that does nothing else. It ends when rprofctl hangs up or dies, and also
 * when the inspector stands still, as after Ctrl-Z or on a stalled disk.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/helper/pause.h"
#include "lib/intern.h"
#include "lib/proc.h"
#include "lib/user.h"

/* How long a thread may take to stop, and how long the inspector may use no CPU. */
#define PATIENCE_S 3
/* Longer than a major GC of the largest heap. */
#define GC_WAIT_NS (30 * NSEC_PER_SEC)
#define GC_POLL_US 2000

/*
 * The stop is never collected. If it is for a signal, the kernel then delivers that signal when
 * the tracer ends; otherwise the signal would be lost.
 */
static int await_stop(pid_t tid)
{
	siginfo_t info;

	return waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL) ? errno : 0;
}

static int seize(pid_t tid)
{
	struct proc_stat stat;

	if (!ptrace(PTRACE_SEIZE, tid, NULL, NULL)) {
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		return await_stop(tid);
	}
	if (errno != EPERM)
		return errno == ESRCH ? 0 : errno;
	/* A thread that is ending cannot be traced, and need not be. */
	return proc_stat(tid, &stat) || stat.exiting ? 0 : EPERM;
}

/* Until a pass finds no new thread, since one that still ran may have started another. */
static int seize_all(pid_t pid)
{
	struct address_table seen = {};
	uint32_t before;
	int error = 0;

	do {
		const struct pid_list threads = proc_threads(pid);

		before = seen.count;
		for (size_t i = 0; i < threads.count && !error; i++) {
			const uint32_t count = seen.count;

			alarm(PATIENCE_S);
			if (address_intern(&seen, threads.pids[i]) == count)
				error = seize(threads.pids[i]);
		}
		free(threads.pids);
	} while (!error && seen.count != before);
	alarm(0);
	address_table_free(&seen);
	return error;
}

static int hold(pid_t pid, pid_t reader, int socket)
{
	struct pollfd hangup = { .fd = socket, .events = POLLIN };
	uint64_t used;
	sigset_t none;
	int error;

	/* Out of reach of Ctrl-Z, and within that of the alarm. */
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGALRM, SIG_DFL);

	error = seize_all(pid);
	if (send(socket, &error, sizeof(error), MSG_NOSIGNAL) < 0 || error)
		return EXIT_FAILED;
	do {
		used = proc_cpu_time(reader);
		if (poll(&hangup, 1, PATIENCE_S * 1000) > 0)
			return EXIT_DONE;
	} while (proc_cpu_time(reader) != used);
	return EXIT_FAILED;
}

static int explain(pid_t pid, int error, struct error *err)
{
	const long tracer = proc_status(pid, pid, "TracerPid");

	if (proc_is_gone(pid, err))
		return -1;
	if (error == ETIMEDOUT)
		return fail(
			err,
			"cannot pause pid %d: a thread of it does not stop; try again, or leave out --pause",
			pid);
	if (tracer > 0)
		return fail(
			err,
			"cannot pause pid %d: pid %ld is tracing it; end that, or leave out --pause",
			pid, tracer);
	return fail(err, "cannot pause pid %d: %s; run rprofctl with sudo, or leave out --pause",
		    pid, strerror(error));
}

static int start_holder(struct pause *pause, pid_t pid, pid_t reader, struct error *err)
{
	int sockets[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return explain(pid, errno, err);
	pause->socket = sockets[0];
	pause->holder = fork();
	if (!pause->holder) {
		close(sockets[0]);
		_exit(hold(pid, reader, sockets[1]));
	}
	error = errno;
	close(sockets[1]);
	if (pause->holder > 0 && recv(pause->socket, &error, sizeof(error), 0) != sizeof(error))
		error = ETIMEDOUT;
	if (!error)
		return 0;
	pause_end(pause);
	return explain(pid, error, err);
}

static bool is_in_gc(struct inspector *inspector, const struct ruby *ruby)
{
	struct inquiry inquiry = inquiry_about(ruby, RPROF_ASK_GC, NULL);
	struct error ignored;

	return !inspector_ask(inspector, &inquiry, &ignored) && inquiry.answer.gc.running;
}

static bool is_stopped(pid_t pid)
{
	struct proc_stat stat;

	return proc_stat(pid, &stat) || stat.state == 'T' || stat.state == 't';
}

int pause_begin(struct pause *pause, struct inspector *inspector, const struct ruby *ruby,
		struct error *err)
{
	const uint64_t deadline = now_ns() + GC_WAIT_NS;
	int ret = 0;

	*pause = (struct pause){};
	while (!ret && !pause->holder) {
		/* One that is stopped already will not leave its GC. */
		const bool last_try = now_ns() > deadline || is_stopped(ruby->pid);

		if (last_try || !is_in_gc(inspector, ruby))
			ret = start_holder(pause, ruby->pid, inspector->process.pid, err);
		if (!last_try && is_in_gc(inspector, ruby)) {
			pause_end(pause);
			usleep(GC_POLL_US);
		}
	}
	return ret;
}

bool pause_end(struct pause *pause)
{
	const pid_t holder = pause->holder;

	if (!holder)
		return false;
	pause->holder = 0;
	close(pause->socket);
	return holder > 0 && wait_for(holder) == EXIT_DONE;
}
