# For `promtool test rules`. Each case lists every alert that fires, so none fires unasked.
rule_files: [../docs/alerts.yml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_last_violation_timestamp_seconds{topic="orders"}', values: 0+0x90}
      - {series: 'keyplace_watch_topic_up{topic="orders"}', values: 1+0x30 0 0 1+0x60}
      - {series: 'keyplace_watch_behind_offsets{topic="orders"}', values: 5+0x90}
      - {series: 'keyplace_watch_caught_up_timestamp_seconds{topic="orders"}', values: 0+60x90}
      - {series: 'keyplace_watch_partitions{topic="orders"}', values: 12+0x90}
      - {series: 'keyplace_watch_skipped_offsets_total{topic="orders"}', values: 0+0x90}
      - {series: 'keyplace_watch_regex_topics{regex="a.*"}', values: 3+0x90}
      - {series: 'keyplace_watch_join_broken{topics="a, b"}', values: 0+0x90}
      - {series: 'keyplace_migrate_copied_records_total{source="old",target="new"}', values: 100+0x90}
      - {series: 'keyplace_migrate_caught_up_timestamp_seconds{source="old",target="new"}', values: 0+60x90}
      - {series: 'keyplace_migrate_behind_offsets{source="old",target="new"}', values: 0+0x90}
      - {series: 'keyplace_migrate_order_conflicts_total{source="old",target="new"}', values: 0+0x90}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 32m
      - expr: *firing
        eval_time: 80m

  - name: a violation from before the first scrape of a new topic
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_last_violation_timestamp_seconds{topic="orders"}', values: _x30 1790+0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="KeyplaceRuleBroken"}', value: 1}
      - expr: *firing
        eval_time: 50m

  - name: a joined topic grows
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_partitions{topic="orders"}', values: 12+0x20 24+0x70}
      - {series: 'keyplace_watch_join_broken{topics="orders, payments"}', values: 0+0x20 1+0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KeyplaceJoinBroken"}', value: 1}
          - {labels: '{alertname="KeyplacePartitionsChanged"}', value: 1}

  - name: the watcher is blind
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_topic_up{topic="orders"}', values: 0+0x90}
      - {series: 'keyplace_watch_regex_topics{regex="a.*"}', values: 0+0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KeyplaceTopicNotChecked"}', value: 1}
          - {labels: '{alertname="KeyplaceRegexMatchesNothing"}', value: 1}

  - name: a topic is no longer listed
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_topic_up{topic="orders"}', values: 1+0x40 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="KeyplaceTopicGone"}', value: 1}
      - expr: *firing
        eval_time: 80m

  - name: the watcher falls behind, and retention overtakes it
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_watch_topic_up{topic="orders"}', values: 1+0x90}
      - {series: 'keyplace_watch_behind_offsets{topic="orders"}', values: 1+1000x90}
      - {series: 'keyplace_watch_caught_up_timestamp_seconds{topic="orders"}', values: 0+10x90}
      - {series: 'keyplace_watch_skipped_offsets_total{topic="orders"}', values: 0+0x30 500+0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KeyplaceWatchBehind"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KeyplaceWatchBehind"}', value: 1}
          - {labels: '{alertname="KeyplaceRecordsSkipped"}', value: 1}

  - name: the watcher hangs
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x10 600+0x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="KeyplaceWatchStalled"}', value: 1}

  - name: one of two watchers dies
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds{job="east"}', values: 0+60x90}
      - {series: 'keyplace_watch_last_pass_timestamp_seconds{job="west"}', values: 0+60x40 stale}
      - {series: 'keyplace_watch_topic_up{job="west",topic="orders"}', values: 1+0x40 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="KeyplaceWatchDown"}', value: 1}

  - name: no watcher was ever scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KeyplaceWatchDown"}', value: 1}

  - name: a long first copy
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_migrate_copied_records_total{source="old",target="new"}', values: 0+1000x90}
      - {series: 'keyplace_migrate_caught_up_timestamp_seconds{source="old",target="new"}', values: 0+0x90}
      - {series: 'keyplace_migrate_behind_offsets{source="old",target="new"}', values: 100000-1000x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m

  - name: a copy is stuck while its source is written
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_migrate_copied_records_total{source="old",target="new"}', values: 100+0x90}
      - {series: 'keyplace_migrate_caught_up_timestamp_seconds{source="old",target="new"}', values: 0+60x10 600+0x80}
      - {series: 'keyplace_migrate_behind_offsets{source="old",target="new"}', values: 0+0x10 0+1000x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="KeyplaceCopyStalled"}', value: 1}
          - {labels: '{alertname="KeyplaceCopyBehind"}', value: 1}

  - name: a copy meets a conflict, and ends
    interval: 1m
    input_series:
      - {series: 'keyplace_watch_last_pass_timestamp_seconds', values: 0+60x90}
      - {series: 'keyplace_migrate_copied_records_total{source="old",target="new"}', values: 0+10x20 stale}
      - {series: 'keyplace_migrate_order_conflicts_total{source="old",target="new"}', values: 1+0x20 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KeyplaceCopyOutOfOrder"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KeyplaceCopyEnded"}', value: 1}
      - expr: *firing
        eval_time: 60m
