groups:
  - name: dreamweir
    rules:
      - alert: DreamweirCoordinatorDown
        expr: absent(dreamweir_experiments)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No coordinator answers, and its workers end after supervision.timeout_seconds
      - alert: DreamweirRunFailed
        expr: time() - dreamweir_experiment_failure_time_seconds < 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.experiment }} has failed; dreamweir status gives the cause"
      - alert: DreamweirUploadsFailing
        expr: increase(dreamweir_experiment_failed_uploads_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.experiment }} cannot upload its checkpoints and results"
      - alert: DreamweirLearnerStalled
        # A dream's model may rest while the agent catches up, and the other way round.
        expr: |
          dreamweir_experiment_running == 1
          and changes(dreamweir_experiment_updates[10m]) == 0
          and changes(dreamweir_experiment_model_updates[10m]) == 0
          and changes(dreamweir_experiment_env_steps[10m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.experiment }} has made no progress for 10 minutes; see dreamweir status"
      - alert: DreamweirWeightsStale
        expr: |
          changes(dreamweir_actor_weight_version[5m]) == 0
          and increase(dreamweir_actor_steps_total[5m]) > 0
          and on (experiment) changes(dreamweir_learner_weight_version{group="main"}[5m]) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Actor {{ $labels.index }} of {{ $labels.experiment }} acts on without new weights"
      - alert: DreamweirRestartLoop
        expr: increase(dreamweir_experiment_restarts_total[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Workers of {{ $labels.experiment }} keep being restarted; dreamweir status gives the causes"
      - alert: DreamweirCheckpointFailed
        expr: increase(dreamweir_learner_failed_checkpoints_total[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.experiment }} could not write a checkpoint; dreamweir status gives the cause"
      - alert: DreamweirUpdatesNotFinite
        expr: increase(dreamweir_learner_skipped_updates_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.experiment }} skips updates, because their gradients are not finite"
