// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds where to probe a C function, which one file may define in several versions, or for several CPUs. */
#include <rprof/record.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/arch/disasm.h"
#include "inspect/arch/site.h"
#include "inspect/code/function.h"

/* Of one kind. Each is a uprobe, and registering one stalls every fork for a moment. */
#define MAX_SITES 256

struct sites {
	uint64_t addresses[MAX_SITES];
	size_t count;
};

struct function {
	const struct elf_file *file;
	const char *name;
	bool exported; /* then its entries are versions, and else static functions of one name */
	bool defined, plain;
	bool elusive; /* an IFUNC that may choose code elsewhere */
	struct sites entries, returns, forwards, keeps;
	uint64_t studied; /* the entry whose code is being read */
	bool may_keep; /* the last instruction was a forward, by a jump that need not be taken */
};

static bool has_site(const struct sites *sites, uint64_t address)
{
	for (size_t i = 0; i < sites->count; i++)
		if (sites->addresses[i] == address)
			return true;
	return false;
}

/* Returns whether that has filled the list. */
static bool add_site(struct sites *sites, uint64_t address)
{
	if (sites->count < MAX_SITES && !has_site(sites, address))
		sites->addresses[sites->count++] = address;
	return sites->count == MAX_SITES;
}

struct choice {
	const struct elf_file *file;
	struct sites variants;
	bool opaque;
};

static bool note_variant(const struct insn *insn, void *data)
{
	struct choice *choice = data;
	struct code_range range;

	if (insn->kind == INSN_OTHER && insn->data &&
	    unwind_function(choice->file, insn->data, &range) && range.start == insn->data)
		add_site(&choice->variants, insn->data);
	choice->opaque |= insn->kind == INSN_CALL && !insn->target;
	return choice->opaque;
}

/*
 * An IFUNC's address is its resolver's, which is not for us to run. So each function that it names
 * is probed. One that names no choice, or asks the loader as time() does, leads out of the file.
 */
static bool add_variants(struct function *function, uint64_t resolver)
{
	struct choice choice = { .file = function->file };
	struct pieces pieces;

	if (!disasm_function(function->file, resolver, &pieces, note_variant, &choice) ||
	    choice.opaque || choice.variants.count < 2)
		return false;
	for (size_t i = 0; i < choice.variants.count; i++)
		add_site(&function->entries, choice.variants.addresses[i]);
	return true;
}

static bool note_entry(const char *name, const GElf_Sym *symbol, void *data)
{
	const bool local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	struct function *function = data;
	const GElf_Phdr *segment;

	if (strcmp(name, function->name) || symbol->st_shndx == SHN_UNDEF ||
	    (local && function->exported))
		return false;
	if (!local && !function->exported)
		function->entries.count = 0;
	function->defined = true;
	function->exported = !local;

	/* A breakpoint in data would corrupt it. */
	segment = elf_file_segment(function->file, symbol->st_value);
	if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		function->elusive |= !add_variants(function, symbol->st_value);
	else if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && segment && segment->p_flags & PF_X)
		add_site(&function->entries, symbol->st_value);
	else
		function->plain &= local;
	return function->entries.count == MAX_SITES;
}

static int find_entries(struct function *function, const char *path, pid_t pid, struct error *err)
{
	elf_file_symbols(function->file, note_entry, function);
	if (!function->defined) {
		struct elf_file *debug = elf_file_open_debug(function->file, pid);

		if (debug)
			elf_file_symbols(debug, note_entry, function);
		elf_file_close(debug);
	}
	if (!function->defined)
		return fail(err, "no such symbol in %s; list its functions with: nm -D %s", path,
			    path);
	if (function->elusive)
		return fail(
			err,
			"%s chooses the code for that symbol as it is loaded, perhaps from the vDSO; probe a function that calls it",
			path);
	if (!function->plain || !function->entries.count)
		return fail(err,
			    "that symbol is not a plain function; pick one that nm marks T in %s",
			    path);
	if (function->entries.count == MAX_SITES)
		return fail(err, "%s has over %d functions of that name; probe one that calls it",
			    path, MAX_SITES - 1);
	return 0;
}

/* The offset is a target's word, so the file must bear out that a function starts there. */
static int find_entry_at(struct function *function, const char *path, struct error *err)
{
	struct code_range range;
	uint64_t address;

	if (!elf_file_code_address(function->file, strtoull(function->name, NULL, 0), &address) ||
	    !unwind_function(function->file, address, &range) || range.start != address)
		return fail(err, "no function starts at %s in %s; probe a method that calls it",
			    function->name, path);
	add_site(&function->entries, address);
	return 0;
}

static bool note_return(const struct insn *insn, void *returns)
{
	return insn->kind == INSN_RETURN && add_site(returns, insn->address);
}

/* A uretprobe would replace the return address, which kills a process that switches stacks. */
static bool find_returns(struct function *function)
{
	struct pieces pieces;

	for (size_t i = 0; i < function->entries.count; i++)
		if (!disasm_function(function->file, function->entries.addresses[i], &pieces,
				     note_return, &function->returns))
			return false;
	return function->returns.count && function->returns.count < MAX_SITES;
}

static bool note_forward(const struct insn *insn, void *data)
{
	struct function *function = data;
	const uint64_t to = disasm_destination(function->file, insn);
	struct code_range range;

	if (function->may_keep) {
		const uint64_t site = site_of_entry(function->file, insn->address, true);

		if (site)
			add_site(&function->keeps, site);
		function->may_keep = false;
	}
	if (to == function->studied || !has_site(&function->entries, to))
		return false;
	/* After a jump, the code that is read is the other version's own, which may recurse. */
	if (unwind_function(function->file, insn->address, &range) && range.start == to)
		return false;
	function->may_keep = insn->kind == INSN_JUMP;
	return add_site(&function->forwards, insn->address);
}

/* An old version often adapts its arguments and calls the new one. That is still one call. */
static void find_forwards(struct function *function)
{
	struct pieces pieces;

	for (size_t i = 0; i < function->entries.count; i++) {
		function->studied = function->entries.addresses[i];
		function->may_keep = false;
		disasm_function(function->file, function->studied, &pieces, note_forward, function);
	}
}

/* A jump does not keep the call if it leads to the next forward, or straight into a version. */
static void prune_keeps(struct function *function)
{
	struct sites *keeps = &function->keeps;

	for (size_t i = keeps->count; i--;)
		if (has_site(&function->forwards, keeps->addresses[i]) ||
		    has_site(&function->entries, keeps->addresses[i]))
			keeps->addresses[i] = keeps->addresses[--keeps->count];
}

/* An entry that cannot move stays, to be refused. */
static void move_entries(struct function *function, bool intact)
{
	for (size_t i = 0; i < function->entries.count; i++) {
		uint64_t *entry = &function->entries.addresses[i];

		*entry = site_of_entry(function->file, *entry, intact) ?: *entry;
	}
}

static void put_sites(FILE *out, const struct elf_file *file, const struct sites *sites,
		      enum rprof_role role)
{
	for (size_t i = 0; i < sites->count; i++)
		site_put(out, file, (struct rprof_site){ sites->addresses[i], .role = role });
}

void site_put(FILE *out, const struct elf_file *file, struct rprof_site site)
{
	uint64_t offset = 0;

	if (site_is_safe(file, site.address))
		elf_file_offset(file, site.address, &offset);
	site.offset = offset;
	fwrite(&site, sizeof(site), 1, out);
}

int function_put_sites(FILE *out, const struct elf_file *file, const char *path, pid_t pid,
		       const char *name, uint32_t flags, struct error *err)
{
	struct function function = { .file = file, .name = name, .plain = true };

	if (flags & RPROF_SITES_AT ? find_entry_at(&function, path, err) :
				     find_entries(&function, path, pid, err))
		return -1;
	if (flags & RPROF_SITES_RETURNS && !find_returns(&function))
		return fail(
			err,
			"cannot find where that function returns, if it does; drop --slower-than, or time its caller");
	if (function.exported && function.entries.count > 1)
		find_forwards(&function);
	move_entries(&function, flags & RPROF_SITES_INTACT || function.forwards.count);
	prune_keeps(&function);

	/*
	 * The entries come last: the module has them look out for the forwards that it knows, and at
	 * an instruction that is both, the kernel runs the newest probe first.
	 */
	put_sites(out, file, &function.returns, RPROF_ROLE_END);
	put_sites(out, file, &function.keeps, RPROF_ROLE_KEEP);
	put_sites(out, file, &function.forwards, RPROF_ROLE_FORWARD);
	put_sites(out, file, &function.entries, RPROF_ROLE_POINT);
	return 0;
}
