// SPDX-License-Identifier: GPL-2.0

//! `record -- PROGRAM` beside the program alone, and the files that the command writes.

use crate::shell::Home;

/// Runs a script in which `$W` is the wrapper, and `soon CONDITION` waits for that. Returns what it
/// printed.
fn run(script: &str, wrapper: &str) -> String {
    let soon = r#"soon() { for _ in {1..3000}; do eval "$1" && return; sleep 0.01; done; echo "never $1"; }"#;
    let output = Home::new().run(&format!("set +e; {soon}; W=({wrapper}); {script}"));
    String::from_utf8(output.stdout).unwrap()
}

const WRAPPER: &str = r#""$RT" record --only verbs -fo run.dat --"#;

fn assert_same(script: &str, expected: &str) {
    assert_eq!(run(script, ""), expected, "alone: {script}");
    assert_eq!(run(script, WRAPPER), expected, "{script}");
}

fn output(script: &str) -> String {
    run(script, WRAPPER)
}

#[test]
#[ignore = "needs perl"]
fn it_ends_as_the_program_does() {
    // Perl's $? tells a signal from an exit status, which a shell's does not.
    let wait_status =
        |program: &str| format!(r#"perl -e 'system @ARGV; print $? & ~128' "${{W[@]}}" {program}"#);
    assert_same(&wait_status("sh -c 'exit 143'"), "36608");
    for (signal, number) in [
        ("TERM", "15"),
        ("KILL", "9"),
        ("SEGV", "11"),
        ("PIPE", "13"),
    ] {
        assert_same(&wait_status(&format!("sh -c 'kill -{signal} $$'")), number);
    }
    assert_same(r#""${W[@]}" no-such-program; echo $? *"#, "127 *\n");
    assert_same(r#": >p; "${W[@]}" ./p; echo $? *"#, "126 p\n");
}

#[test]
fn the_program_inherits_what_the_wrapper_did() {
    for settings in [
        "",
        "--ignore-signal=CHLD,INT,TERM,HUP,PIPE,XFSZ",
        "--block-signal=USR1,TERM",
    ] {
        let script = format!(
            r#"env {settings} "${{W[@]}}" env --list-signal-handling true 2>said; echo $?; grep -v rdma-trace said"#
        );
        assert_same(&script, &run(&script, ""));
    }
}

/// Prints each signal that it gets, and exits with 7 on SIGUSR2.
const COUNTER: &str = r#"perl -e '$| = 1; $SIG{$_} = sub { print "$_[0]\n" } for qw(TERM INT HUP USR1 RTMIN);
    $SIG{USR2} = sub { exit 7 }; open F, ">pid"; print F $$; close F; sleep 1 while 1' >got"#;

#[test]
#[ignore = "needs perl"]
fn each_signal_arrives_once_whether_it_is_for_the_process_or_its_group() {
    for group in ["", "-"] {
        let script = format!(
            r#"set -m; "${{W[@]}}" {COUNTER} & soon '[ -s pid ]'
            for s in USR1 RTMIN TERM USR1 INT HUP; do
                n=$(wc -l <got); kill -$s -- {group}$!; soon '(($(wc -l <got) > n))'; sleep 0.2
            done
            kill -USR2 $!; wait $!; echo $? $(<got)"#
        );
        assert_same(&script, "7 USR1 RTMIN TERM USR1 INT HUP\n");
    }
}

#[test]
#[ignore = "needs perl"]
fn a_job_is_stopped_continued_and_killed_through_it() {
    let script = format!(
        r#"set -m; "${{W[@]}}" {COUNTER} & soon '[ -s pid ]'; job=$!; set +m
        is() {{ [[ $(cut -d ' ' -f 3 "/proc/$2/stat" 2>/dev/null || echo Z) == $1 ]]; }}
        kill -TSTP $job; soon 'is T $job && is T $(<pid)'
        kill -CONT $job; soon 'is S $(<pid)'
        kill -KILL $job; soon 'is Z $(<pid)'; echo done"#
    );
    assert_same(&script, "done\n");
}

#[test]
fn sigterm_leaves_a_finished_recording_and_a_status_that_tells() {
    let script = r#""${W[@]}" sh -c ': >ready; exec sleep 60' & soon '[ -e ready ]'; kill $!; wait $!
        echo $?; "$RT" trace -i run.dat ftrace:print | grep -o '"ended":"[a-z]*"'"#;
    assert_eq!(output(script), "143\n\"ended\":\"interrupted\"\n");
}

#[test]
fn each_rank_gets_a_file_of_its_own() {
    let start = |variable: &str, options: &str| {
        output(&format!(
            r#"mkdir out; for rank in 0 1 2; do
                {variable}=$rank "$RT" record --only verbs {options} -- \
                    sh -c ": >ran$rank; until [ -e end ]; do sleep 0.01; done" &
                soon "[ -e ran$rank ]"
            done; : >end; wait; cd out; echo * | sed "s/$HOSTNAME/h/g"
            "$RT" report --json . | grep -c -e 'is damaged' -e 'never finished' -e unreadable"#
        ))
    };
    assert_eq!(
        start("SLURM_PROCID", "-o out/"),
        "h.rank0.dat h.rank1.dat h.rank2.dat\n0\n"
    );
    assert_eq!(start("NO_RANK", "-fo out"), "h.2.dat h.3.dat h.dat\n0\n");
    assert_eq!(
        start("PMIX_RANK", "-fo out/a.dat"),
        "a.dat a.rank1.dat a.rank2.dat\n0\n"
    );
}

#[test]
fn a_file_that_is_being_written_is_not_taken_by_force() {
    let script = r#""${W[@]}" sh -c ': >ready; exec sleep 60' & soon '[ -e ready ]'
        "${W[@]}" true 2>&1; echo $?; kill $!; wait; "$RT" report run.dat >/dev/null; echo $?"#;
    let refusal = "rdma-trace: run.dat is being written by another process: choose another name";
    assert_eq!(output(script), format!("{refusal}\n1\n0\n"));
}

#[test]
fn its_own_failure_is_never_success_and_loses_nothing() {
    let closed = r#"TMPDIR=. "$RT" record --only verbs -o - -- sh -c 'until [ -e gone ]; do sleep 0.01; done' |
        { exec <&-; : >gone; }; echo $PIPESTATUS; "$RT" report rdma-trace-*.dat >/dev/null; echo $?"#;
    assert_eq!(output(closed), "1\n0\n");
    assert_eq!(
        output(r#"(ulimit -f 4; "${W[@]}" true); echo $? *"#),
        "1 *\n"
    );
}

#[test]
fn files_are_private_whatever_the_umask_and_whatever_they_replace() {
    let script = r#"umask 0; echo old | tee page >run.dat; "${W[@]}" true
        "$RT" report "$F" -f --html page --perfetto timeline >/dev/null; stat -c %a *"#;
    assert_eq!(output(script), "600\n600\n600\n");
}
