// SPDX-License-Identifier: GPL-2.0

//! A recording, a device and a peer, given in each way that people give them.

use crate::shell::Home;

fn text(line: &str) -> String {
    Home::new().text(line)
}

fn assert_refused(line: &str, words: &str) {
    Home::new().assert_refused(line, words);
}

#[test]
fn a_timeline_takes_more_recordings_than_there_are_descriptors() {
    let line = r#"for n in {1..40}; do ln -s "$R/qp-stale-key.dat" $n.dat; done; ulimit -n 32
        cat 1.dat | rt report *.dat - <(cat 1.dat) --perfetto - | grep -c process_name"#;
    assert_eq!(text(line), "42\n");
}

#[test]
#[ignore = "needs xz and zstd"]
fn pipes_and_compressed_files_give_the_same_report() {
    let plain = text(r#"rt report "$F""#);
    for line in [
        r#"rt report - <"$F""#,
        r#"cat "$F" | rt report -"#,
        r#"rt report <(cat "$F")"#,
        r#"mkfifo f; cat "$F" >f & rt report f"#,
        r#"gzip -1 <"$F" >f; rt report f"#,
        r#"(head -c 999 "$F" | gzip; tail -c +1000 "$F" | gzip -1) | rt report -"#,
        r#"xz -0 <"$F" >f; rt report f"#,
        r#"zstd <"$F" | gzip -1 | rt report /dev/stdin"#,
    ] {
        assert_eq!(text(line), plain, "{line}");
    }
}

#[test]
#[ignore = "needs xz and zstd"]
fn every_reader_takes_a_compressed_pipe() {
    for reader in ["stuck", "mr", "opfn", "rds-lat", "trace", "list"] {
        let piped = text(&format!(r#"zstd <"$F" | rt {reader} -i - | wc -l"#));
        let plain = text(&format!(r#"rt {reader} -i "$F" | wc -l"#));
        assert!(piped == plain && plain != "0\n", "{reader}: {piped}");
    }
}

#[test]
fn a_compressed_file_that_was_cut_is_read_as_far_as_it_goes() {
    let report = text(r#"gzip -1 <"$F" | head -c -3000 | rt report -"#);
    assert!(
        report.contains("standard input is damaged (gzip"),
        "{report}"
    );
}

#[test]
#[ignore = "needs xz and zstd"]
fn what_is_no_recording_is_refused_at_once() {
    assert_refused("yes | rt report -", "standard input: it is not a recording");
    assert_refused("yes | gzip | rt report -", "it is not a recording");
    assert_refused("rt report - </dev/null", "it is empty");
    assert_refused(r#"tar cz "$F" | rt report -"#, "an archive");
    assert_refused(
        r#"gzip <"$F" | head -c 20 | rt report -"#,
        "cannot be decompressed",
    );
    assert_refused(r#"xz -0 <"$F" >f; PATH=. rt report f"#, "install xz");
    assert_refused(r#"cat "$F" | TMPDIR=none rt report -"#, "(TMPDIR)");
    assert_refused(r#"cp "$F" f; rt report - -f --html f <f"#, "being read");
}

#[test]
#[ignore = "needs xz and zstd"]
fn a_small_file_cannot_fill_the_disk() {
    let endless = r#"(cat "$F"; head -c 2G /dev/zero) | zstd -1 >f; ulimit -f 200000; rt report f"#;
    assert_refused(endless, "times its size");
}

#[test]
#[ignore = "needs trace-cmd"]
fn recordings_that_were_joined_are_read_as_they_are_apart() {
    let findings = |line: &str| {
        let prepare = r#"cp "${F%/*}/nfs-healthy.dat" a; head -c 200000 "$F" >cut
            trace-cmd convert -i a -o v7 --file-version 7 --compression zstd >/dev/null"#;
        let keep =
            r#"grep -o -e '"kind":"[a-z_]*","sev' -e '"verdict":"[a-z]*"' -e '"events":[0-9]*'"#;
        text(&format!("{prepare}; {line} --json | {keep}"))
    };
    for names in [r#"a "$F""#, r#"v7 "$F" v7"#, "cut a"] {
        let apart = findings(&format!("rt report {names}"));
        assert_eq!(
            findings(&format!("cat {names} | rt report -")),
            apart,
            "{names}"
        );
    }
    assert_refused(r#"cat "$F" "$F" | rt stuck -i -"#, "several recordings");
}

#[test]
fn a_page_or_a_timeline_goes_to_standard_output() {
    for option in ["--html", "--perfetto"] {
        let line = format!(
            r#"rt report "$F" {option} f >/dev/null; rt report "$F" {option} - | cmp - f; ls"#
        );
        assert_eq!(text(&line), "f\n");
    }
}

#[test]
fn a_limit_that_the_recording_is_too_short_for_gives_no_verdict() {
    let line =
        r#"rt report --check --older-than 500 "${F%/*}/nfs-stall-that-ended.dat" >/dev/null"#;
    assert_eq!(Home::new().run(line).status.code(), Some(4));
}

#[test]
fn a_device_that_the_recording_lacks_is_refused() {
    assert_refused(r#"rt trace -i "$F" --device wire9"#, "wire0, wire1");
    assert_eq!(text(r#"rt trace -i "$F" --device wire1 --qp 999999"#), "");
}

#[test]
fn a_peer_s_port_counts_where_the_event_has_one() {
    let count = |peer| text(&format!(r#"rt trace -i "$F" {peer} | wc -l"#));
    assert_eq!(count("rs_rds --peer [::ffff:198.51.100.3]:1"), "12\n");
    let nfs = count("rs_rpcrdma");
    assert_ne!(nfs, "0\n");
    assert_eq!(count("rs_rpcrdma --peer 192.0.2.1:20049"), nfs);
    assert_eq!(count("rs_rpcrdma --peer 192.0.2.1:2049"), "0\n");
}

#[test]
fn a_star_takes_every_event_of_a_recording_and_an_exit_status_is_a_number() {
    let count = |pattern| text(&format!(r#"rt trace -i "$F" '{pattern}' | wc -l"#));
    assert_eq!(count("*"), count("*:*"));
    let exit = text(r#"rt trace -i "$R/setup-mask.dat" rdma_verbs_exit"#);
    assert!(exit.ends_with(" status=1\n"), "{exit}");
}

#[test]
fn times_are_in_the_local_zone() {
    let headline = |zone| text(&format!(r#"TZ={zone} rt report "$F" | head -n 1"#));
    let [utc, east] = ["UTC0", "ABC-5:30"].map(headline);
    assert!(utc.contains(" UTC") && east.contains(" ABC"), "{utc}{east}");
    assert_ne!(utc.replace("UTC", "ABC"), east);
}

/// Copies a directory of several hosts' recordings to `d`, and runs `line`.
fn with_hosts(name: &str, line: &str) -> String {
    text(&format!(r#"cp -r "${{F%/*}}/{name}" d; {line}"#))
}

#[test]
fn a_directory_s_report_leads_with_the_culprit() {
    for (name, words) in [
        (
            "ring-stopped",
            " on node3 is stopped; 3 other processes on 3 hosts only wait for it.",
        ),
        ("ring-large", " on node3 (QP rxe3/"),
        (
            "ring-computing",
            "Nothing is in flight between 4 processes on 4 hosts",
        ),
    ] {
        let first = with_hosts(name, "rt report d | sed -n 1,2p");
        assert!(first.contains(words), "{name}: {first}");
    }
    assert_eq!(
        with_hosts("ring-large", "rt report d | grep -c '^[0-9]*\\. '"),
        "1\n"
    );
    let page = with_hosts(
        "ring-stopped",
        "rt report d --html d/page.html >/dev/null; cat d/page.html",
    );
    assert_eq!(page.matches("marker-end=").count(), 3);
}

#[test]
#[ignore = "needs xz and zstd"]
fn a_recording_that_is_missing_or_unreadable_is_named_and_the_rest_is_used() {
    let spoil = ": >d/node1.dat; xz -0 d/node2.dat; echo done >d/job.log; mkfifo d/pipe.dat";
    let report = with_hosts("ring-stopped", &format!("{spoil}; rt report d/ none.dat"));
    for words in [
        "on node3 is stopped; 2 other processes on 2 hosts",
        "Left out: d/node1.dat: it is empty",
        "Left out: none.dat: No such file",
        "in no recording: 198.51.100.5.",
    ] {
        assert!(report.contains(words), "no {words:?} in {report}");
    }
    assert!(!report.contains("job.log"), "{report}");
    let healthy = r#"rt report --check "${F%/*}/nfs-healthy.dat" none.dat >/dev/null || echo $?"#;
    assert_eq!(text(healthy), "4\n");
    assert_refused("rt report none.dat nor.dat", "no recording can be read");
}

#[test]
fn the_server_s_recording_settles_where_an_rpc_s_time_went() {
    let report = with_hosts("nfs-large-on-both", "rt report d");
    for words in [
        "1.20 s of that went to the wire.\n   Points at:  the fabric\n",
        "Joined by XID to 36 RPCs on peer",
        "Its clock was 507 ms behind, give or take 1.83 ms",
    ] {
        assert!(report.contains(words), "no {words:?} in {report}");
    }
}

#[test]
fn a_recording_goes_down_a_pipe_or_into_a_directory() {
    let piped = text("rt record -o - -- echo noise 2>/dev/null | rt report - | sed -n 1p");
    assert!(piped.contains(": unknown ("), "{piped}");
    assert_eq!(
        text(r#"rt record -d 1ms -o new/ 2>/dev/null; [ -s "new/$HOSTNAME.dat" ] && echo made"#),
        "made\n"
    );
    assert_refused("rt record -o - --json", "drop --json");
}

#[test]
fn a_finding_leads_to_its_events() {
    let events = |options: &str| {
        let file = "$R/nfs-stall-that-ended.dat";
        text(&format!(
            r#"TZ=IST-5:30 rt trace -i "{file}" '*' {options}"#
        ))
    };
    let report = text(r#"TZ=IST-5:30 rt report "$R/nfs-stall-that-ended.dat""#);
    let after = |word: &str, length| &report.split(word).nth(1).unwrap()[..length];
    let (start, xid) = (after(", from ", 15), after("(xid ", 10));
    let first = events(&format!("--from {start} --to {start}"));
    assert!(first.lines().count() > 0, "{report}");
    assert!(first.lines().all(|line| line.starts_with(start)), "{first}");
    let rpc = events(&format!("--xid {xid}"));
    assert!(rpc.lines().count() > 1 && rpc[..10] == start[..10], "{rpc}");
    assert!(rpc
        .lines()
        .all(|line| line.contains(&format!(" xid={xid}"))));

    let failed = text(r#"rt trace -i "$R/qp-number-reused.dat" --wr-id 0xBAD"#);
    assert!(
        failed.contains("_post_send: ") && failed.contains("rem_access_err"),
        "{failed}"
    );
    assert!(
        failed.lines().all(|line| line.contains(" wr_id=0xbad ")),
        "{failed}"
    );
    assert_refused(r#"rt trace -i "$F" --from noon"#, "such as 14:02:31");
    assert_refused(r#"rt trace -i "$F" --from 9 --to 8"#, "earlier than --from");
}
