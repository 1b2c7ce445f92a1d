# SPDX-License-Identifier: GPL-2.0
#
# Alerts on the metrics of rdma-trace serve, with or without --light. They need Prometheus 2.42.
#
# An incident raises only the gravest of the first four that fits it. Their label "reason" names its
# cause, so let Alertmanager group by that.

groups:
  - name: rdma-trace
    rules:
      - alert: RdmaStall
        expr: >-
          rdma_trace_active_findings{finding="stall"} > 0 unless on (instance, reason)
          rdma_trace_active_findings{finding=~"disconnect|disconnect_loop|connect_failed|link_down"}
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} requests of {{ $labels.target }} hang on {{ $labels.instance }}"
          description: &recording >-
            {{ with $labels.reason }}For the cause and its cure, run rdma-trace explain {{ . }}. {{ end -}}
            Run rdma-trace stuck on that host, or rdma-trace report on its recording.
            {{ with printf "topk(1, rdma_trace_recording_timestamp_seconds{instance=%q})" $labels.instance | query -}}
            The latest is {{ . | first | label "file" }}.
            {{- end }}

      - alert: RdmaOutage
        expr: rdma_trace_active_findings{finding=~"disconnect|disconnect_loop|connect_failed|link_down"} > 0
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target }} is down on {{ $labels.instance }} ({{ $labels.finding }})"
          description: *recording

      - alert: RdmaPacketLoss
        expr: >-
          rdma_trace_active_findings{finding="packet_loss"} > 0 unless on (instance, reason)
          rdma_trace_active_findings{finding=~"stall|disconnect|disconnect_loop|connect_failed|link_down"}
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.target }} on {{ $labels.instance }} is losing packets"
          description: *recording

      - alert: RdmaOtherFault
        expr: >-
          rdma_trace_active_findings > 0 unless on (instance, reason)
          rdma_trace_active_findings{finding=~"stall|disconnect|disconnect_loop|connect_failed|link_down|packet_loss"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.finding }} of {{ $labels.kind }} {{ $labels.target }} on {{ $labels.instance }}"
          description: *recording

      # This also catches the faults that begin and end between two scrapes.
      - alert: RdmaRecentFinding
        expr: increase(rdma_trace_findings_total[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} has had a {{ $labels.finding }} in the last ten minutes"
          description: *recording

      # The rest say that silence from the others means nothing.
      - alert: RdmaTraceDown
        expr: (up and on (job, instance) last_over_time(rdma_trace_build_info[1d])) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "rdma-trace on {{ $labels.instance }} does not answer"
          description: See systemctl status rdma-trace on that host.

      - alert: RdmaTraceStale
        expr: timestamp(rdma_trace_last_sample_timestamp_seconds) - rdma_trace_last_sample_timestamp_seconds > 60
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "rdma-trace on {{ $labels.instance }} gets no answer from the kernel"
          description: A device may be hung, or the host's clock is behind. See its kernel log.

      - alert: RdmaTraceBlind
        expr: rdma_trace_blind_spots + increase(rdma_trace_lost_events_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "rdma-trace on {{ $labels.instance }} could miss a fault"
          description: rdma-trace doctor on that host says what it cannot see.

      - alert: RdmaRecordingFailed
        expr: increase(rdma_trace_recordings_total{outcome="failed"}[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "rdma-trace on {{ $labels.instance }} could not save a recording"
          description: journalctl -u rdma-trace on that host says why.
