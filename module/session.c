// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A session: the targets, sources and buffers that belong to one netlink socket. */
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <net/genetlink.h>

#include "follow.h"
#include "hit/buffers.h"
#include "ruby/anchor.h"
#include "session.h"
#include "sources.h"

/* Time for a forked worker to give itself a title, and for others to share the wake-up. */
#define REMINDER_DELAY (HZ / 4)

static LIST_HEAD(sessions);
static unsigned int nr_sessions;
static u32 last_id;
/* Guards the three above. */
static DEFINE_MUTEX(sessions_lock);

static void doorbell_work(struct work_struct *work)
{
	struct rprof_session *session =
		container_of(work, struct rprof_session, doorbell_work.work);

	session->wake(session->net, session->portid);
}

static void doorbell_irq(struct irq_work *work)
{
	struct rprof_session *session =
		container_of(work, struct rprof_session, sampler.doorbell_irq);

	mod_delayed_work(system_highpri_wq, &session->doorbell_work, 0);
}

static void reminder_irq(struct irq_work *work)
{
	struct rprof_session *session =
		container_of(work, struct rprof_session, sampler.reminder_irq);

	queue_delayed_work(system_highpri_wq, &session->doorbell_work, REMINDER_DELAY);
}

void rprof_session_poll(struct rprof_session *session, struct rprof_counters *counters)
{
	lockdep_assert_held(&session->lock);

	rprof_doorbell_answer(&session->sampler.doorbell);
	rprof_targets_count(&session->sampler.targets, counters);
	rprof_sources_count(session, counters);
	rprof_cpus_count(session->sampler.cpus, counters);
	counters->lapsed = READ_ONCE(session->sampler.lapsed);
	counters->evicted = READ_ONCE(session->sampler.evicted);
	counters->news = atomic_read_acquire(&session->sampler.news);
	counters->rulings = session->governor.rulings;
}

bool rprof_attr_is_missing(struct genl_info *info, enum rprof_attr attribute)
{
	if (!info->attrs[attribute])
		GENL_SET_ERR_MSG(info, "an attribute is missing");
	return !info->attrs[attribute];
}

struct task_struct *rprof_session_task(const struct rprof_session *session, struct genl_info *info)
{
	struct task_struct *task;
	struct pid *pid;

	if (rprof_attr_is_missing(info, RPROF_ATTR_PID))
		return ERR_PTR(-EINVAL);

	rcu_read_lock();
	pid = find_pid_ns(nla_get_u32(info->attrs[RPROF_ATTR_PID]), session->sampler.pid_ns);
	task = get_pid_task(pid, PIDTYPE_TGID);
	rcu_read_unlock();
	if (!task) {
		GENL_SET_ERR_MSG(info, "no process has that pid");
		return ERR_PTR(-ESRCH);
	}
	return task;
}

/* Verified in its aligned copy, which userspace cannot reach. */
static void *copy_to_run(struct rprof_session *session, struct genl_info *info, int type,
			 const char *(*verify)(const void *, size_t))
{
	const struct nlattr *attr = info->attrs[type];
	void *copy = kvmalloc(nla_len(attr), GFP_KERNEL);
	const char *fault;
	int err;

	if (!copy)
		return ERR_PTR(-ENOMEM);
	memcpy(copy, nla_data(attr), nla_len(attr));
	fault = verify(copy, nla_len(attr));
	err = fault ? -EINVAL : rprof_cpus_add_machines(session->sampler.cpus);
	if (err) {
		info->extack->_msg = fault;
		kvfree(copy);
		return ERR_PTR(err);
	}
	return copy;
}

int rprof_session_program(struct rprof_session *session, struct genl_info *info)
{
	struct rprof_program **slot, *program;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_EVENT) ||
	    rprof_attr_is_missing(info, RPROF_ATTR_PROGRAM))
		return -EINVAL;
	slot = &session->programs[nla_get_u32(info->attrs[RPROF_ATTR_EVENT])];
	if (*slot) {
		GENL_SET_ERR_MSG(info, "the event already has a program");
		return -EEXIST;
	}

	program = copy_to_run(session, info, RPROF_ATTR_PROGRAM, rprof_verify);
	if (IS_ERR(program))
		return PTR_ERR(program);
	*slot = program;
	return 0;
}

int rprof_session_frameworks(struct rprof_session *session, struct genl_info *info)
{
	const struct rprof_frameworks *frameworks;
	u64 initials;
	int cpu;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_FRAMEWORKS))
		return -EINVAL;
	if (session->sampler.frameworks || !list_empty(&session->sources)) {
		GENL_SET_ERR_MSG(info, "frameworks come once, and before any event is armed");
		return -EEXIST;
	}

	frameworks = copy_to_run(session, info, RPROF_ATTR_FRAMEWORKS, rprof_frameworks_verify);
	if (IS_ERR(frameworks))
		return PTR_ERR(frameworks);
	session->sampler.frameworks = frameworks;
	initials = rprof_foreign_initials(frameworks);
	for_each_possible_cpu(cpu)
		per_cpu_ptr(session->sampler.cpus, cpu)->buffers->seen.foreign_initials = initials;
	return 0;
}

static struct rprof_session *find(const struct net *net, u32 portid)
{
	struct rprof_session *session;

	lockdep_assert_held(&sessions_lock);
	list_for_each_entry(session, &sessions, node)
		if (session->net == net && session->portid == portid)
			return session;
	return NULL;
}

/* First whatever calls in from outside, then the work that it queued, then the memory. */
static void release(struct kref *ref)
{
	struct rprof_session *session = container_of(ref, struct rprof_session, ref);
	unsigned int event;

	rprof_governor_stop(session);
	mutex_lock(&session->lock);
	rprof_sources_disarm(session, RPROF_ALL_EVENTS);
	mutex_unlock(&session->lock);
	if (session->following)
		rprof_follow_stop(&session->sampler);

	irq_work_sync(&session->sampler.doorbell_irq);
	irq_work_sync(&session->sampler.reminder_irq);
	cancel_delayed_work_sync(&session->doorbell_work);

	rprof_targets_destroy(&session->sampler.targets);
	rprof_tables_free(&session->tables);
	rprof_cpus_free(session->sampler.cpus);
	for (event = 0; event < RPROF_MAX_EVENTS; event++)
		kvfree(session->programs[event]);
	kvfree(session->sampler.frameworks);
	put_pid_ns(session->sampler.pid_ns);
	kvfree(session);
	/* The caller runs under the family or the notifier, both of which unloading waits for. */
	module_put(THIS_MODULE);
}

static int publish(struct rprof_session *session)
{
	int err = 0;

	mutex_lock(&sessions_lock);
	if (find(session->net, session->portid)) {
		err = -EEXIST;
	} else if (nr_sessions >= RPROF_MAX_SESSIONS) {
		err = -EUSERS;
	} else {
		session->id = ++last_id;
		nr_sessions++;
		kref_get(&session->ref);
		list_add(&session->node, &sessions);
	}
	mutex_unlock(&sessions_lock);
	return err;
}

struct rprof_session *rprof_session_create(struct net *net, u32 portid, rprof_waker *wake, bool all,
					   bool native)
{
	struct rprof_session *session;
	int err;

	session = kvzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return ERR_PTR(-ENOMEM);
	if (!try_module_get(THIS_MODULE)) {
		kvfree(session);
		return ERR_PTR(-ENODEV);
	}

	session->sampler.pid_ns = get_pid_ns(task_active_pid_ns(current));
	session->sampler.seed = get_random_u64();
	session->sampler.all = all;
	session->sampler.native = native;
	session->wake = wake;
	session->net = net;
	session->portid = portid;
	rprof_targets_init(&session->sampler.targets);
	mutex_init(&session->lock);
	INIT_LIST_HEAD(&session->sources);
	init_irq_work(&session->sampler.doorbell_irq, doorbell_irq);
	init_irq_work(&session->sampler.reminder_irq, reminder_irq);
	INIT_DELAYED_WORK(&session->doorbell_work, doorbell_work);
	kref_init(&session->ref);

	session->sampler.cpus = rprof_cpus_alloc();
	err = session->sampler.cpus ? rprof_follow_start(&session->sampler) : -ENOMEM;
	session->following = !err;
	err = err ?: rprof_governor_start(session) ?: publish(session);
	if (err) {
		kref_put(&session->ref, release);
		return ERR_PTR(err);
	}
	mutex_lock(&session->lock);
	return session;
}

struct rprof_session *rprof_session_lock(const struct net *net, u32 portid)
{
	struct rprof_session *session;

	mutex_lock(&sessions_lock);
	session = find(net, portid);
	if (session)
		kref_get(&session->ref);
	mutex_unlock(&sessions_lock);

	if (session) {
		mutex_lock(&session->lock);
		WRITE_ONCE(session->sampler.requests, session->sampler.requests + 1);
	}
	return session;
}

void rprof_session_unlock(struct rprof_session *session)
{
	mutex_unlock(&session->lock);
	kref_put(&session->ref, release);
}

void rprof_session_close(const struct net *net, u32 portid)
{
	struct rprof_session *session;

	mutex_lock(&sessions_lock);
	session = find(net, portid);
	if (session) {
		list_del(&session->node);
		nr_sessions--;
	}
	mutex_unlock(&sessions_lock);

	if (session)
		kref_put(&session->ref, release);
}
