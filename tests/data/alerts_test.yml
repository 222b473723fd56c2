# In each case, experiment a is ill and b is well.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'dreamweir_experiment_running{experiment="a"}', values: 1x30}
      - {series: 'dreamweir_experiment_updates{experiment="a"}', values: 0+10x5 50x25}
      - {series: 'dreamweir_experiment_model_updates{experiment="a"}', values: 0x30}
      - {series: 'dreamweir_experiment_env_steps{experiment="a"}', values: 9x30}
      - {series: 'dreamweir_experiment_running{experiment="b"}', values: 1x30}
      - {series: 'dreamweir_experiment_updates{experiment="b"}', values: 0x30}
      - {series: 'dreamweir_experiment_model_updates{experiment="b"}', values: 0+1x30}
      - {series: 'dreamweir_experiment_env_steps{experiment="b"}', values: 9x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: DreamweirLearnerStalled}
      - eval_time: 25m
        alertname: DreamweirLearnerStalled
        exp_alerts:
          - exp_labels: {experiment: a, severity: critical}
            exp_annotations: {summary: a has made no progress for 10 minutes; see dreamweir status}
  - interval: 1m
    input_series:
      - {series: 'dreamweir_learner_weight_version{experiment="a",group="main"}', values: 0+5x20}
      - {series: 'dreamweir_actor_weight_version{experiment="a",index="0"}', values: 0+5x20}
      - {series: 'dreamweir_actor_steps_total{experiment="a",index="0"}', values: 0+9x20}
      - {series: 'dreamweir_actor_weight_version{experiment="a",index="1"}', values: 5x20}
      - {series: 'dreamweir_actor_steps_total{experiment="a",index="1"}', values: 0+9x20}
      - {series: 'dreamweir_learner_weight_version{experiment="b",group="main"}', values: 0x20}
      - {series: 'dreamweir_actor_weight_version{experiment="b",index="0"}', values: 0x20}
      - {series: 'dreamweir_actor_steps_total{experiment="b",index="0"}', values: 0+9x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: DreamweirWeightsStale
        exp_alerts:
          - exp_labels: {experiment: a, index: 1, severity: warning}
            exp_annotations: {summary: Actor 1 of a acts on without new weights}
  - interval: 1m
    input_series:
      - {series: 'dreamweir_experiment_restarts_total{experiment="a"}', values: 0x15 1 2 3 3x20}
      - {series: 'dreamweir_experiment_restarts_total{experiment="b"}', values: 0x15 1 2 2 2x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: DreamweirRestartLoop
        exp_alerts:
          - exp_labels: {experiment: a, severity: warning}
            exp_annotations: {summary: Workers of a keep being restarted; dreamweir status gives the causes}
      - {eval_time: 38m, alertname: DreamweirRestartLoop}
  - interval: 1m
    input_series:
      - {series: 'dreamweir_learner_skipped_updates_total{experiment="a"}', values: 0x5 1x10}
      - {series: 'dreamweir_learner_skipped_updates_total{experiment="b"}', values: 0x15}
    alert_rule_test:
      - eval_time: 8m
        alertname: DreamweirUpdatesNotFinite
        exp_alerts:
          - exp_labels: {experiment: a, severity: warning}
            exp_annotations: {summary: "a skips updates, because their gradients are not finite"}
      - {eval_time: 15m, alertname: DreamweirUpdatesNotFinite}
  - interval: 1m
    input_series:
      - {series: 'dreamweir_experiments{state="running"}', values: 0x10 stale}
      - {series: 'dreamweir_experiment_failure_time_seconds{experiment="a"}', values: 0x90}
      - {series: 'dreamweir_experiment_failed_uploads_total{experiment="a"}', values: 0+9x20}
      - {series: 'dreamweir_experiment_failed_uploads_total{experiment="b"}', values: 0 3x20}
      - {series: 'dreamweir_learner_failed_checkpoints_total{experiment="a"}', values: 0x3 1x9}
      - {series: 'dreamweir_learner_failed_checkpoints_total{experiment="b"}', values: 0x12}
    alert_rule_test:
      - {eval_time: 10m, alertname: DreamweirCoordinatorDown}
      - eval_time: 15m
        alertname: DreamweirCoordinatorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No coordinator answers, and its workers end after supervision.timeout_seconds"}
      - eval_time: 5m
        alertname: DreamweirRunFailed
        exp_alerts:
          - exp_labels: {experiment: a, severity: warning}
            exp_annotations: {summary: a has failed; dreamweir status gives the cause}
      - {eval_time: 70m, alertname: DreamweirRunFailed}
      - eval_time: 15m
        alertname: DreamweirUploadsFailing
        exp_alerts:
          - exp_labels: {experiment: a, severity: critical}
            exp_annotations: {summary: a cannot upload its checkpoints and results}
      - eval_time: 8m
        alertname: DreamweirCheckpointFailed
        exp_alerts:
          - exp_labels: {experiment: a, severity: critical}
            exp_annotations: {summary: a could not write a checkpoint; dreamweir status gives the cause}
