use super::{assert_marked_lines, project, test};

#[test]
#[ignore = "needs Python, and .ci/loggers"]
fn logging_structlog_print_files_and_a_wrapped_error_give_their_lines() {
    let project = project("python");
    project.write(
        "own/sitecustomize.py",
        "import builtins\nbuiltins.is_customized = True\n",
    );
    project.write(
        "loggers.py",
        project
            .read("loggers.py")
            .replace("listener.start()", "is_customized and listener.start()"),
    );
    let run = test(
        &project,
        "--host",
        "sh -c 'PYTHONPATH=own .venv/bin/python loggers.py'",
    );
    assert_marked_lines(&project, "loggers.py", &run);
}

#[test]
#[ignore = "needs Python, and .ci/loggers"]
fn a_span_gives_the_line_that_set_its_attribute() {
    let project = project("python");
    let run = test(
        &project,
        "--host",
        "env PYTHONPATH=. .venv/bin/python span.py",
    );
    assert_marked_lines(&project, "span.py", &run);
}

#[test]
#[ignore = "needs Python, and .ci/loggers"]
fn an_agent_gives_the_line_whose_error_reached_the_model() {
    let project = project("python");
    let run = test(
        &project,
        "--exec",
        ".venv/bin/python agent.py {model} {config}",
    );
    assert_marked_lines(&project, "agent.py", &run);
}

#[test]
#[ignore = "needs Python, and .ci/loggers"]
fn a_line_that_catches_an_error_of_its_own_is_not_blamed_for_the_one_being_handled() {
    let project = project("python");
    project.write(
        "site-packages/sdk.py",
        "def fail(words):\n    raise RuntimeError(words)\n",
    );
    let imports = "sys.path.append(f'{Path(__file__).parent}/site-packages'); import os, sdk";
    // `getenv` raises and catches a `KeyError`, whose context is the dependency's error.
    let agent = (project.read("agent.py"))
        .replace("model, servers =", &format!("{imports}\nmodel, servers ="))
        .replace("raise RuntimeError(", "sdk.fail(")
        .replace("return str(error)", "return os.getenv('UNSET', str(error))");
    project.write("agent.py", agent);
    let run = test(
        &project,
        "--exec",
        ".venv/bin/python agent.py {model} {config}",
    );
    assert_marked_lines(&project, "agent.py", &run);
}
