"""Calls to the CUDA libraries are seen however they are bound, and arrive as they were made."""

import re
import sys

import pytest
from harness import toolkits

BINDINGS = pytest.mark.parametrize("binding", ["lazy", "now"])


def library(machine, name="libcudnn.so.9", release=2):
    flags = [f"-DRELEASE={release}", f"-Wl,-soname,{name}"]
    return machine.compile("stand_in_library.c", *flags, name=name)


def caller(machine, *flags, name="calls_libraries", of=None):
    of = of or library(machine)
    return machine.compile("calls_libraries.c", of, f"-Wl,-rpath,{of.parent}", *flags, name=name)


@BINDINGS
def test_healthy_calls_arrive_whole_and_in_silence(machine, binding):
    program = caller(machine, f"-Wl,-z,{binding},-z,relro")
    run = machine.run_silent(program, *["gemv", "many", "rank", "late=7", "unwind"] * 2, "mappings")
    assert run.stdout.count("1 2 3 4 5 6 7 8 9 10 11 0.5 12 13 1e-05 14 15") == 2
    assert run.stdout.count("unwound") == 2


@BINDINGS
@pytest.mark.parametrize("before", [[], ["gemv"]], ids=["first", "second"])
def test_failure_is_seen_with_every_argument(machine, binding, before):
    run = machine.run_unharmed(
        caller(machine, f"-Wl,-z,{binding}"), *before, "bad_gemv", "bad_gemv"
    )
    (finding,) = run.findings
    assert (finding["call"], finding["code"], finding["code_of"]) == ("cublasSgemv", 7, "cublas")
    assert finding["summary"] == "cublasSgemv: lda is 2, less than m (6)"
    assert [each["value"] for each in finding["arguments"]] == [
        *["0x1", "CUBLAS_OP_N", 6, 4, "0x5", "0x6", 2, "0x8", 9, "0xa", "0xb", 12]
    ]
    assert finding["stack"][0]["function"] == "gemv"
    assert "repeated 1 more time" in run.stderr


@pytest.mark.parametrize("before", [[], ["gemv"]], ids=["first", "second"])
def test_refusal_with_no_rule_is_compared_with_the_last_call_that_worked(machine, before):
    (finding,) = machine.run_unharmed(caller(machine), *before, "odd_gemv").findings
    assert finding.get("differs") == ("lda was 7, and is 99" if before else None)


def test_function_from_dlsym_is_seen(machine):
    (finding,) = machine.run_unharmed(caller(machine), "bad_gemv_by_dlsym").findings
    assert finding["argument"]["value"] == 3


def test_arguments_after_nccls_id(machine):
    (finding,) = machine.run_unharmed(caller(machine), "bad_rank").findings
    assert finding["summary"] == "ncclCommInitRank: rank is 2, more than nranks - 1 (1)"


def test_late_error_of_nccl(machine):
    (finding,) = machine.run_unharmed(caller(machine), "late=0", "late=6", "late=6").findings
    assert (finding["call"], finding["code"]) == ("ncclCommGetAsyncError", 6)
    assert finding["summary"] == "NCCL has lost its connection to another rank"


@BINDINGS
def test_two_releases_each_reach_their_own(machine, binding):
    for release in (1, 2):
        own = library(machine, f"libcublas.so.1{release}", release)
        caller(machine, f"-Wl,-z,{binding}", name=f"libplug{release}.so", of=own)
    plug_ins = [f"./libplug{release}.so" for release in (1, 2, 1)]
    run = machine.run_unharmed(machine.compile("runs_plug_ins.c"), *plug_ins)
    assert [line[8] for line in run.stdout.splitlines()[::2]] == ["1", "2", "1"]
    assert (run.diagnoses, "repeated 2 more times" in run.stderr) == (["library-error"], True)


def test_absent_functions_stay_absent(machine):
    program = caller(machine)
    library(machine, release=1)
    assert machine.run_silent(program, "absent").stdout == "1 1\n"


@pytest.mark.parametrize("flags", [[], ["-DTAKES_ADDRESS"]], ids=["seen", "unseen"])
def test_program_still_gets_cudnns_last_error(machine, flags):
    steps = (
        "refuse=first ask=64 ask=64 refuse=second refuse=third ask=4 refuse=fourth refuse ask=64"
    )
    run = machine.run_silent(caller(machine, *flags), *steps.split(), "refuse=5", "ask=0", "ask=64")
    assert run.stdout.split() == ["`first`", "``", "`thi`", "`fourth`", "`unset`", "``"]


def test_refused_plan_is_shown_only_if_the_program_gives_up(machine):
    program = caller(machine)
    assert machine.run_silent(program, "refuse=no engine").lines == []
    (finding,) = machine.run_unharmed(program, "refuse=no engine", "give up").findings
    assert (finding["code"], finding["library_message"]) == (3000, ["no engine"])
    assert machine.run(program, "refuse=no engine", "bad_gemv", "give up").diagnoses == [
        "library-error"
    ]


def test_level_off_leaves_the_libraries_alone(machine):
    run = machine.run(caller(machine), "bad_gemv", "bad_gemv_by_dlsym", GPUSHIM_LEVEL="off")
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.any_driver
@pytest.mark.native
@pytest.mark.thorough
def test_interface_that_nccl_cannot_find(machine):
    program = machine.compile("nccl_start.c", *toolkits.installed_libraries(["nccl"]))
    (finding,) = machine.run_unharmed(program, NCCL_SOCKET_IFNAME="absent0").findings
    assert finding["summary"].startswith("NCCL_SOCKET_IFNAME=absent0 selects no usable")
    assert re.search(r"available +lo\b", finding["text"])
    machine.run_silent(program, NCCL_SOCKET_IFNAME="absent0,lo")


DESCRIBING = """
import sys
from ctypes import CDLL, byref, c_int, c_long as L, c_void_p
lib = CDLL(sys.argv[1])
def new(kind):
    made = c_void_p()
    getattr(lib, f"cudnnCreate{kind}Descriptor")(byref(made))
    return made
def output_size(channels):
    x, w, convolution = new("Tensor"), new("Filter"), new("Convolution")
    lib.cudnnSetTensor4dDescriptor(x, 0, 0, 1, channels, 8, 8)
    lib.cudnnSetFilter4dDescriptor(w, 0, 0, 4, 3, 3, 3)
    lib.cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, 1, 0)
    return lib.cudnnGetConvolution2dForwardOutputDim(convolution, x, w, *[byref(c_int())] * 4)
out, data = byref(c_void_p()), L(1 << 40)
def sparse(form, rows, *types):
    return getattr(lib, form)(out, L(rows), L(4), L(9), data, data, data, *types, 0, 0)
sys.exit(bool(eval(sys.argv[2])))
"""


@pytest.mark.any_driver
@pytest.mark.native
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "call", "broken", "mended", "words"),
    [
        ("cudnn", "output_size({})", 4, 3, "the input's channel count is 4"),
        (
            "cudnn",
            "lib.cudnnSetTensor4dDescriptorEx(new('Tensor'), 0, 2, 3, 4, 5, {}, 20, 5, 1)",
            0,
            60,
            "nStride is 0",
        ),
        ("cusparse", "sparse('cusparseCreateCsr', 4, 3, {})", 2, 3, "have different types"),
        ("cusparse", "sparse('cusparseCreateCsc', 4, {}, 3)", 2, 3, "have different types"),
        ("cusparse", "sparse('cusparseCreateCsr', 1 << 33, {0}, {0})", 2, 3, "rows is 8589934592"),
        (
            "cusparse",
            "lib.cusparseCreateDnMat(out, L(8), L(4), L(4), data, 0, {})",
            0,
            2,
            "failed with CUSPARSE_STATUS_INVALID_VALUE",
        ),
    ],
)
def test_descriptor_that_the_real_library_refuses(machine, name, call, broken, mended, words):
    command = sys.executable, "-c", DESCRIBING, toolkits.installed_libraries([name])[0]
    (finding,) = machine.run_unharmed(*command, call.format(broken)).findings
    assert words in finding["summary"]
    machine.run_silent(*command, call.format(mended))


def real_blas_caller(machine):
    return machine.build("blas_refusals.c", parts=toolkits.installed_libraries(["cublasLt"]))


@pytest.mark.any_driver
@pytest.mark.native
@pytest.mark.thorough
def test_refusal_by_the_real_library_shows_what_differs(machine):
    program = real_blas_caller(machine)
    (finding,) = machine.run_unharmed(program, "attribute_size").findings
    assert finding["differs"] == "sizeInBytes was 4, and is 2"
    machine.run_silent(program, "attribute_size", "--fixed")


@pytest.mark.real_gpu
def test_tiled_int8_is_named_and_the_fix_works(machine):
    if machine.arch < 90:
        pytest.skip("GPUs before Hopper take the tiled layouts")
    program = real_blas_caller(machine)
    run = machine.run_unharmed(program, "tiled_int8")
    print(run.stderr)
    (finding,) = run.findings
    assert "the tiled int8 layout is only for" in finding["summary"]
    machine.run_silent(program, "tiled_int8", "--fixed")
