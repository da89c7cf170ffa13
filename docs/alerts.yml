# Prometheus alerts for `keyplace watch`, and for `keyplace migrate` with --listen.
# Add this file to rule_files. docs/cluster.md explains the metrics.
groups:
  - name: keyplace-watch
    rules:
      # By the time of the violation and not by a rate, which would miss one from before a topic's first scrape.
      - alert: KeyplaceRuleBroken
        expr: time() - keyplace_watch_last_violation_timestamp_seconds < 900
        labels:
          severity: critical
        annotations:
          summary: A producer is misplacing keys in {{ $labels.topic }}. The watcher's log has the first record, and the audit to run.

      - alert: KeyplaceJoinBroken
        expr: keyplace_watch_join_broken == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.topics }} are joined, but not co-partitioned. Run keyplace audit --rules."

      - alert: KeyplacePartitionsChanged
        expr: changes(keyplace_watch_partitions[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} has a new partition count, which moves keys. Run keyplace audit on it."

      - alert: KeyplaceTopicNotChecked
        expr: keyplace_watch_topic_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} cannot be checked. The watcher's log has the cause."

      - alert: KeyplaceRegexMatchesNothing
        expr: keyplace_watch_regex_topics == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The rule for {{ $labels.regex }} matches no topic. Correct it, or let the watcher describe its topics.

      - alert: KeyplaceTopicGone
        expr: keyplace_watch_topic_up offset 30m unless keyplace_watch_topic_up and on (job, instance) keyplace_watch_last_pass_timestamp_seconds
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.topic }} is no longer watched. If it still exists, let the watcher describe it."

      - alert: KeyplaceWatchBehind
        expr: time() - keyplace_watch_caught_up_timestamp_seconds > 600 and keyplace_watch_topic_up == 1 and keyplace_watch_behind_offsets > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The check of {{ $labels.topic }} is over 10 minutes behind. Look for an open transaction, or share the rules among more watchers.

      - alert: KeyplaceRecordsSkipped
        expr: increase(keyplace_watch_skipped_offsets_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: Retention deleted records of {{ $labels.topic }} before they were checked.

      - alert: KeyplaceWatchStalled
        expr: time() - keyplace_watch_last_pass_timestamp_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The watcher finishes no pass over the cluster. Its log has the cause.

      - alert: KeyplaceWatchDown
        expr: |
          max by (job) (max_over_time(keyplace_watch_last_pass_timestamp_seconds[1d])) unless on (job) keyplace_watch_last_pass_timestamp_seconds
          or absent_over_time(keyplace_watch_last_pass_timestamp_seconds[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No watcher is being scraped, so nothing is checked. Start keyplace watch.

  - name: keyplace-migrate
    rules:
      - alert: KeyplaceCopyStalled
        expr: time() - keyplace_migrate_caught_up_timestamp_seconds > 300 and increase(keyplace_migrate_copied_records_total[5m]) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The copy of {{ $labels.source }} has not caught up, and copies nothing. Run keyplace migrate status.

      - alert: KeyplaceCopyBehind
        expr: min_over_time(keyplace_migrate_behind_offsets[10m]) > max_over_time(keyplace_migrate_behind_offsets[10m] offset 20m) + 1000
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The copy of {{ $labels.source }} falls further behind. Raise its --rate, or look for an open transaction.

      - alert: KeyplaceCopyOutOfOrder
        expr: keyplace_migrate_order_conflicts_total > 0
        labels:
          severity: warning
        annotations:
          summary: Some keys are out of order in {{ $labels.target }}. The copy's log names them; write their right values again.

      - alert: KeyplaceCopyEnded
        expr: |
          max by (source, target) (max_over_time(keyplace_migrate_copied_records_total[30m]))
          unless on (source, target) keyplace_migrate_copied_records_total
        for: 2m
        labels:
          severity: info
        annotations:
          summary: The copy of {{ $labels.source }} has finished or failed. Run keyplace migrate status.
