{{- if .Values.metrics.alerts.enabled }}
{{- /* The labels that a ServiceMonitor gives to its targets. */}}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace (include "evenkeel.fullname" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "evenkeel.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labelsWith" (list . .Values.metrics.alerts.labels) | nindent 4 }}
spec:
  groups:
    - name: evenkeel
      rules:
        - alert: EvenkeelDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No Evenkeel replica is up.
            description: Writes pass unchanged, and a change to config restarts nothing. Run evenkeel doctor.
        - alert: EvenkeelNoLeader
          expr: max by (namespace, job) (evenkeel_leader{ {{- $ours -}} }) == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No Evenkeel replica holds the Lease.
            description: A change to config alone restarts nothing. Run evenkeel doctor.
        - alert: EvenkeelUnreachable
          {{- /* The API server counts the calls that fail. Where it is not scraped, Evenkeel knows only of its own. */}}
          expr: |
            sum(rate(apiserver_admission_webhook_fail_open_count{name="workloads.evenkeel.dev"}[10m]))
              / sum(rate(apiserver_admission_webhook_request_total{name="workloads.evenkeel.dev"}[10m])) > 0.05
              or sum(evenkeel_waiting_workloads{ {{- $ours }}, reason="webhook"}) > 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: The API server cannot reach Evenkeel's webhook.
            description: Writes pass unchanged, and a change to config restarts nothing. Run evenkeel doctor.
        - alert: EvenkeelFailingOpen
          expr: |
            sum by (namespace, job) (rate(evenkeel_admissions_total{ {{- $ours }}, outcome=~"error|timeout|overloaded"}[10m]))
              / sum by (namespace, job) (rate(evenkeel_admissions_total{ {{- $ours -}} }[10m])) > 0.05
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Evenkeel admits over 5% of writes without deciding on them.
            description: Its log gives the cause of each.
        - alert: EvenkeelWatchBroken
          expr: min by (namespace, job, resource) (evenkeel_watch_healthy{ {{- $ours -}} }) == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Evenkeel cannot watch {{ "{{ $labels.resource }}" }}.
            description: Changes are delivered late, once the watch is back. Run evenkeel doctor.
        - alert: EvenkeelApprovalNeeded
          expr: sum by (namespace, job) (evenkeel_waiting_workloads{ {{- $ours }}, reason="approval"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Workloads keep their old config until somebody approves or dismisses the restart.
            description: Run evenkeel status -A --state waiting,stuck. It says why each one waits, and gives the commands.
        - alert: EvenkeelStaleWorkloads
          expr: sum by (namespace, job, reason) (evenkeel_waiting_workloads{ {{- $ours }}, reason!~"approval|notify|audit|OnDelete|partition|paused|in-place|no-trigger|suspended|delay|frozen|window"}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Workloads have waited an hour for changed config ({{ "{{ $labels.reason }}" }}).
            description: Their Events say what they wait for, and so does evenkeel explain.
        - alert: EvenkeelRolloutStuck
          expr: max by (namespace, job) (evenkeel_stuck_workloads{ {{- $ours -}} }) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A rollout that a config change started is not finishing.
            description: Run evenkeel status -A --state stuck.
        - alert: EvenkeelCertificateExpiring
          {{- /* A replica that has no certificate yet reports 0. */}}
          expr: min by (namespace, job) (evenkeel_certificate_expiry_timestamp_seconds{ {{- $ours -}} } > 0) - time() < {{ mul .Values.metrics.alerts.certificateHours 3600 }}
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Evenkeel's certificate is close to its end, and has not been renewed.
            description: Once it expires, writes pass unchanged. Run evenkeel doctor.
{{- end }}
