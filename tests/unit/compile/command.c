#include "../unit.h"

#include "compile/call/roots.h"
#include "compile/nvcc/dry_run.h"

static bool parse(struct ce_arena *arena, const char *line, struct ce_nvcc_call *call,
                  struct ce_error *err)
{
    struct ce_strings *words = CE_NEW(arena, struct ce_strings, 1);
    *words = ce_words(arena, line, " ");
    return ce_nvcc_call_parse(arena, words, &(struct ce_strings){0}, call, err);
}

TEST(a_call_gets_nvccs_default_names)
{
    struct ce_nvcc_call call;
    struct ce_error err;
    EXPECT(parse(arena, "nvcc -ptx -MMD src/a.b.cu -t4", &call, &err));
    EXPECT(ce_equal(call.output, "a.b.ptx") && call.threads == 4);
    EXPECT(ce_equal(call.dependencies.file, "a.b.d") && !call.dependencies.system_headers);
    EXPECT(ce_equal(call.dependencies.target, "a.b.o"));
    EXPECT(parse(arena, "nvcc -x cu --dependency-output d -MD -dc a.cc -o=b.d/c", &call, &err));
    EXPECT(ce_equal(call.source, "a.cc") && ce_equal(call.dependencies.target, "b.d/c"));
}

TEST(calls_with_side_effects_are_refused)
{
    static const char *const options[] = {
        "-time t", "-lib",  "-ltoir",          "-odir o",       "-o a -o b",     "-MF d",
        "b.cu",    "-flto", "-fprofile-use",   "-Xptxas -o,x",  "-Xcicc a/b",    "-x c++",
        "-v",      "-o",    "-Wa,-adhln=list", "-gsplit-dwarf", "-optf /absent", "-src-in-ptx",
    };
    for (size_t i = 0; i < CE_COUNT(options); i++) {
        struct ce_nvcc_call call;
        struct ce_error err;
        EXPECT(!parse(arena, ce_format(arena, "nvcc -c a.cu %s", options[i]), &call, &err) &&
               err.kind == CE_UNSUPPORTED);
    }
}

static struct ce_roots roots_below(struct ce_arena *arena, const char *place)
{
    struct ce_nvcc_call call;
    struct ce_error err;
    const char *line = "@/cuda/bin/nvcc -I@/a,@/a/b -I/usr/include -isystem @/ab/ -c @/a/b/c.cu";
    EXPECT(parse(arena, ce_replace(arena, line, "@", place), &call, &err));
    return ce_roots_of(arena, &call, false);
}

TEST(paths_move_with_their_roots)
{
    struct ce_roots here = roots_below(arena, "/no/such"), there = roots_below(arena, "/none");
    const char *text = "/no/such/a/b/c.cu(1): /no/such/ab/d.h /no/such/abc /usr/include/e.h";
    EXPECT(here.count == 6 && here.items[0].movable && !here.items[2].movable);
    EXPECT(ce_equal(ce_roots_expand(arena, &there, ce_roots_abstract_text(arena, &here, text)),
                    "/none/a/b/c.cu(1): /none/ab/d.h /no/such/abc /usr/include/e.h"));
}

PROPERTY(abstract_text_expands_to_itself)
{
    struct ce_roots roots = {0};
    CE_PUSH(arena, &roots, (struct ce_root){"/a", true});
    CE_PUSH(arena, &roots, (struct ce_root){"", true});
    CE_PUSH(arena, &roots, (struct ce_root){"/a/1", false});
    const char *text = random_text(arena, "//a1=: ", 30);
    EXPECT(ce_equal(ce_roots_expand(arena, &roots, ce_roots_abstract_text(arena, &roots, text)),
                    text));
}

/* The order is that of CUDA 11, where cicc writes the module id before cudafe++ runs. */
static const char plan_text[] =
    "nvcc warning : old\n"
    "#$ PATH=/cuda/bin:\n"
    "#$ gcc -E -D__CUDACC_VER_MAJOR__=11 -D__CUDACC_VER_MINOR__=8 \"a.cu\" -o \"/t/a.cpp1.ii\"\n"
    "#$ cicc --gen_module_id_file --module_id_file_name /t/id /t/a.cpp1.ii -o /t/a.ptx\n"
    "#$ ptxas /t/a.ptx -o /t/a.cubin\n"
    "#$ fatbinary --embedded-fatbin=/t/a.fatbin.c\n"
    "#$ rm /t/a.fatbin\n"
    "#$ gcc -E a.cu -o /t/a.cpp4.ii\n"
    "#$ cudafe++ --gen_c_file_name /t/a.cpp --module_id_file_name /t/id /t/a.cpp4.ii\n"
    "#$ gcc -c -g /t/a.cpp -o a.o\n";

static bool parse_plan(struct ce_arena *arena, const char *text, struct ce_plan *plan)
{
    struct ce_nvcc_call call;
    struct ce_error err;
    return parse(arena, "nvcc -c a.cu", &call, &err) &&
           ce_plan_parse(arena, &call, &(struct ce_strings){0}, "/t", text, plan, &err);
}

TEST(a_plan_gives_its_steps_with_their_files)
{
    struct ce_plan plan;
    EXPECT(parse_plan(arena, plan_text, &plan));
    EXPECT(plan.steps.count == 7 && ce_equal(plan.release, "11.8"));
    EXPECT(ce_equal(plan.warnings, "nvcc warning : old\n") && ce_equal(plan.output, "/t/output"));
    EXPECT(ce_equal(ce_join(arena, &plan.steps.items[1].outputs, " "), "/t/id /t/a.ptx"));
    EXPECT(ce_equal(plan.steps.items[5].input, "/t/a.cpp4.ii"));
    EXPECT(plan.steps.items[6].records_positions);
}

TEST(a_plan_with_anything_unknown_is_refused)
{
    static const char *const changes[][2] = {
        {"ptxas /t", "tileiras /t"},  {"ptxas /t", "ptxas --profile /etc/p /t"},
        {"-o a.o", "-o b.o"},         {"-c -g", "-c -save-temps"},
        {"nvcc warning", "whatever"}, {"#$ rm", "#$ -- Filter Dependencies -- >"},
    };
    for (size_t i = 0; i < CE_COUNT(changes); i++) {
        struct ce_plan plan;
        EXPECT(
            !parse_plan(arena, ce_replace(arena, plan_text, changes[i][0], changes[i][1]), &plan));
    }
}
