#include "../unit.h"

#include "compile/host/host.h"
#include "compile/nvcc/dry_run.h"

static bool parse(struct ce_arena *arena, const char *line, struct ce_nvcc_call *call,
                  struct ce_error *err)
{
    struct ce_strings *words = CE_NEW(arena, struct ce_strings, 1);
    *words = ce_words(arena, line, " ");
    return ce_nvcc_call_parse(arena, words, &(struct ce_strings){0}, ce_gnu_host.is_safe_flag, call,
                              err);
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
        "-time t",
        "-lib",
        "-ldir d",
        "-odir a -odir b",
        "-o a -o b",
        "-MF d",
        "b.cu",
        "-objtemp",
        "-fprofile-use",
        "-Xptxas -o,x",
        "-Xcicc a/b",
        "-x c++",
        "-v",
        "-o",
        "-Wa,-mx,-adhln=list",
        "-gsplit-dwarf",
        "-optf /absent",
        "-src-in-ptx",
        "-Wp,-DA,-MD,d",
        "-specs=s",
        "-Xptxas -optf=f",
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
static const char dry_run_text[] =
    "nvcc warning : old\n"
    "#$ PATH=/cuda/bin:\n"
    "#$ gcc -E -D__CUDACC_VER_MAJOR__=11 -D__CUDACC_VER_MINOR__=8 \"a.cu\" -o \"/t/a.cpp1.ii\"\n"
    "#$ cicc --gen_module_id_file --module_id_file_name /t/id --stub_file_name /t/a.stub.c"
    " /t/a.cpp1.ii -o /t/a.ptx\n"
    "#$ ptxas /t/a.ptx -o /t/a.cubin\n"
    "#$ fatbinary --embedded-fatbin=/t/a.fatbin.c\n"
    "#$ rm /t/a.fatbin\n"
    "#$ gcc -E a.cu -o /t/a.cpp4.ii\n"
    "#$ cudafe++ --gen_c_file_name /t/a.cpp --module_id_file_name /t/id /t/a.cpp4.ii\n"
    "#$ gcc -c -g /t/a.cpp -o a.o\n";

static bool parse_dry_run(struct ce_arena *arena, const char *text, struct ce_graph *graph,
                          struct ce_dry_run *dry_run)
{
    struct ce_job *job = CE_NEW(arena, struct ce_job, 1);
    struct ce_error err;
    *job = (struct ce_job){.arena = arena, .host = &ce_gnu_host};
    *graph = (struct ce_graph){.job = job, .scratch = "/t"};
    return parse(arena, "nvcc -c a.cu", &job->call, &err) &&
           ce_dry_run_parse(graph, text, dry_run, &err);
}

TEST(a_dry_run_gives_actions_with_all_their_files)
{
    static const char *const files[] = {
        "a.cu > a.cpp1.ii",
        "a.cpp1.ii > a.stub.c a.ptx id",
        "a.ptx > a.cubin",
        "a.stub.c a.ptx id a.cubin > a.fatbin.c",
        "a.cu > a.cpp4.ii",
        "a.cpp4.ii id > a.cpp",
        "a.cpp a.stub.c a.fatbin.c > output",
    };
    struct ce_graph graph;
    struct ce_dry_run dry_run;
    EXPECT(parse_dry_run(arena, dry_run_text, &graph, &dry_run));
    EXPECT(graph.actions.count == CE_COUNT(files) && ce_equal(dry_run.release, "11.8"));
    EXPECT(ce_equal(dry_run.warnings, "nvcc warning : old\n") &&
           ce_equal(dry_run.output, "/t/output"));
    CE_EACH (action, &graph.actions) {
        const char *declared = ce_format(arena, "%s > %s", ce_join(arena, &action->inputs, " "),
                                         ce_join(arena, &action->outputs, " "));
        EXPECT(
            ce_equal(ce_replace(arena, declared, "/t/", ""), files[action - graph.actions.items]));
        EXPECT(action->records_positions == (action->tool == CE_TOOL_HOST_COMPILER));
    }
}

TEST(a_dry_run_with_anything_unknown_is_refused)
{
    static const char *const changes[][2] = {
        {"ptxas /t", "tileiras /t"},  {"ptxas /t", "ptxas --profile /etc/p /t"},
        {"-o a.o", "-o b.o"},         {"-c -g", "-c -save-temps"},
        {"nvcc warning", "whatever"}, {"#$ rm", "#$ -- Filter Dependencies -- >"},
    };
    for (size_t i = 0; i < CE_COUNT(changes); i++) {
        struct ce_graph graph;
        struct ce_dry_run dry_run;
        EXPECT(!parse_dry_run(arena, ce_replace(arena, dry_run_text, changes[i][0], changes[i][1]),
                              &graph, &dry_run));
    }
}
