#include "device_ir.h"

#include "compile/source/flatten.h"
#include "compile/source/lines.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

/* The IR holds the module id even where the PTX does not, so it is made with this one. */
#define FIXED_MODULE_ID "_00000000_4_a_cu_fixed"

/* The options that stop cicc after its front end are not documented. A release belongs here once
 * tests/compile/test_device_programs.py has passed with it for 2,000 pairs. */
bool ce_device_ir_is_available(const struct ce_replay *replay, const struct ce_action *cicc)
{
    static const char *const proved[] = {"12.2", "12.9", "13.0", "13.2", "13.5"};
    if (replay->graph.job->ir_use == CE_IR_NEVER || ce_action_value(cicc, "-olto") ||
        ce_strings_has(&cicc->words, "-lto"))
        return false;
    for (size_t i = 0; i < CE_COUNT(proved); i++)
        if (ce_equal(replay->dry_run.release, proved[i]))
            return true;
    return false;
}

/* cudafe++ is the same front end on nearly the same code, so it gives that part's time. Without
 * it, the front end is taken to last four times as long as the preprocessor. */
bool ce_device_ir_pays(const struct ce_replay *replay, const struct ce_action *cicc)
{
    const struct ce_action *cudafe = ce_graph_find(&replay->graph, CE_TOOL_CUDAFE);
    const struct ce_action *pass = ce_graph_find(&replay->graph, CE_TOOL_PREPROCESSOR);
    int64_t front_end = cudafe ? cudafe->outcome.duration : 4 * pass->outcome.duration;
    return cicc->outcome.duration >= CE_SECOND && 2 * cicc->outcome.duration >= 5 * front_end;
}

struct ce_action ce_device_ir_front_end(struct ce_arena *arena, const struct ce_action *cicc)
{
    struct ce_action variant = ce_action_with(arena, cicc, ce_action_value(cicc, "-o"),
                                              ce_format(arena, "%s.ir", cicc->inputs.items[0]));
    CE_PUSH(arena, &variant.words, "-lto");
    CE_PUSH(arena, &variant.words, "-O0");
    return variant;
}

/* Adds the digest of C that the front end wrote, less two traces of the host code. Temporaries are
 * named __T0, __T1 and so on by a counter that host code moves too, so they are numbered here by
 * their first appearance. And each host type leaves an empty conditional in the listing. */
static void add_generated_code(struct ce_arena *arena, struct ce_key_fields *key, const char *label,
                               const char *code)
{
    struct ce_map numbers = {0};
    struct ce_buf text = {0};
    for (const char *at = code, *end; *at; at = end) {
        if (*at == '\n' && (end = ce_after(at, "\n#if !defined(__CUDABE__)\n#endif")))
            continue;
        for (end = at + 1; ce_is_identifier_char(*at) && ce_is_identifier_char(*end);)
            end++;
        const char *digits = *at == '_' ? ce_after(at, "__T") : NULL;
        size_t size = (size_t)(end - at);
        if (!digits || digits == end || digits + strspn(digits, "0123456789") != end) {
            ce_buf_add_bytes(&text, at, size);
            continue;
        }
        if (!ce_map_find(&numbers, at, size))
            ce_map_insert(&numbers, at, size, ce_format(arena, "__T%zu", numbers.count));
        ce_buf_add(&text, ce_map_find(&numbers, at, size));
    }
    ce_map_free(&numbers);
    const struct ce_digest digest = ce_digest_finish(&text);
    ce_key_add_digest(key, label, &digest);
}

/* Makes the variant write another file in place of the one that `option` names, as its next output.
 */
static bool divert_output(struct ce_arena *arena, struct ce_action *variant, const char *option)
{
    const char *usual = ce_action_value(variant, option);
    if (!usual)
        return false;
    const char *diverted = ce_format(arena, "%s%s", variant->inputs.items[0], strrchr(usual, '.'));
    *variant = ce_action_with(arena, variant, usual, diverted);
    CE_PUSH(arena, &variant->outputs, diverted);
    return true;
}

/* Assuming what is false is another way to say that code is unreachable. */
static bool assumes_falsehood(const char *listing)
{
    for (const char *at = listing; (at = strstr(at, "assume("));)
        for (; *at && *at != ';'; at++)
            if ((*at == ')' || *at == '(') && ce_after(at + 1, "0)"))
                return true;
    return false;
}

/* The IR holds the working folder and the source's name, so the variant gets the same everywhere.
 */
static bool leave_checkout(struct ce_arena *arena, struct ce_action *variant, struct ce_error *err)
{
    for (size_t i = 1; i < variant->words.count; i++)
        if (ce_after(variant->words.items[i - 1], "--orig_src_"))
            variant->words.items[i] = ce_path_name(variant->words.items[i]);
    const char **program = &variant->words.items[0];
    variant->folder = "/";
    return !strchr(*program, '/') || ce_os_is_absolute(*program) ||
           ce_absolute_path(arena, *program, program, err);
}

const char *ce_device_ir_listing(struct ce_arena *arena, const struct ce_action *cicc)
{
    return ce_format(arena, "%s.flat.ii.gpu", cicc->inputs.items[0]);
}

/* The key joins three things that the front end writes, since none is faithful alone. The IR drops
 * the conditions that lead to undefined behaviour, which the optimiser uses. The listing has every
 * statement, but lacks some attributes and the sign of a NaN. The stub is the host's side of the
 * kernels. So that nothing can be missing from both, the input has no unreachable code. */
static struct ce_action_key compute_key(const struct ce_replay *replay,
                                        const struct ce_action *cicc, bool keeps_positions,
                                        struct ce_arena *arena)
{
    struct ce_arena *lasting = replay->graph.job->arena;
    const char *input = cicc->inputs.items[0];
    const char *flat = ce_format(lasting, "%s.flat.ii", input);
    const char *id = ce_format(lasting, "%s.module_id", input);
    struct ce_action variant = ce_device_ir_front_end(lasting, cicc);
    variant = ce_action_with(lasting, &variant, input, flat);
    variant = ce_action_with(lasting, &variant, replay->dry_run.module_id_file, id);
    variant = ce_action_with(lasting, &variant, ce_action_value(&variant, "-o"),
                             ce_format(lasting, "%s.ir", flat));
    variant.outputs = (struct ce_strings){0};
    CE_PUSH(lasting, &variant.outputs, ce_action_value(&variant, "-o"));
    struct ce_action_result made;
    struct ce_error err;
    if (!divert_output(lasting, &variant, "--gen_device_file_name") ||
        !divert_output(lasting, &variant, "--stub_file_name") ||
        !leave_checkout(lasting, &variant, &err) ||
        !ce_flatten(arena, &replay->graph.job->roots, keeps_positions, input, flat, &err) ||
        !ce_os_output(id, false, FIXED_MODULE_ID, strlen(FIXED_MODULE_ID), &err) ||
        !ce_graph_execute(&replay->graph, &variant, &err) ||
        !ce_action_read_outputs(arena, &variant, &made, &err) || !made.outputs[0].size ||
        !made.outputs[1].size || assumes_falsehood(made.outputs[1].data))
        return (struct ce_action_key){0};
    struct ce_key_fields key = ce_replay_key_start(replay, cicc, "cicc by IR");
    const struct ce_digest ir = ce_sha256_of(made.outputs[0].data, made.outputs[0].size);
    ce_key_add_digest(&key, "IR", &ir);
    add_generated_code(arena, &key, "listing", made.outputs[1].data);
    add_generated_code(arena, &key, "stub", made.outputs[2].data);
    return (struct ce_action_key){true, ce_key_finish(&key), variant.outcome.messages};
}

struct ce_action_key ce_device_ir_key(const struct ce_replay *replay, const struct ce_action *cicc,
                                      bool keeps_positions)
{
    struct ce_arena arena = {0};
    const struct ce_action_key key = compute_key(replay, cicc, keeps_positions, &arena);
    ce_arena_free(&arena);
    return key;
}
