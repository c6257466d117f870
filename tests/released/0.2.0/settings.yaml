format: 1
label: bought
positive: null
objective: binary
weight: null
base_rate: null
drop:
- spent
- tier
keep: []
categorical: []
columns: {}
derive: true
monotone: {}
adverse: high
segment: null
time_column: null
views: {}
task: null
history: {}
model: cell
name: released
seed: 0
preset: default
effort: 1.0
engine: auto
device: auto
backend: auto
embedding_size: 4
checkpoint_seconds: 30.0
input:
  separator: null
  encoding: utf-8
  decimal: .
  header: null
  skip_rows: null
  columns: []
  missing: []
  lists:
    tags: '|'
split:
  valid: 0.1
  test: 0.1
  key: []
  window: null
profile:
  keep: 600
  rescue: true
  buckets: 32
  min_count: null
  max_categories: 1000000
  sample_rows: null
  special: []
  list_length: 100
screen:
  keep: 36
  rows: 200000
  method: relevance
  kernel: linear
  per_view: {}
scan:
  enabled: true
  fdr: 0.1
  resamples: 20
  min_stability: 0.5
dna:
  enabled: true
  steps: 120
  batch: null
  rate: 0.01
  weight_decay: 0.001
  xi: 0.0
genome:
  enabled: true
  steps: 120
  batch: null
  rate: 0.003
  weight_decay: 0.001
  gamma: null
  c: null
  mu: 0.8
  reduction: mean
  sparsity: 0.2
  max_pairs: 64
  min_evidence: null
  mutate_below: 0.01
  mutate_chance: 0.2
  mutate_every: 10
retrain:
  steps: 200
  batch: null
  rate: 0.003
  embedding_decay: null
  members: 2
  embedding_size: 4
  hidden:
  - 8
  field_dropout: null
  relevance_power: 0.5
  bf16: null
  patience: 5
trees:
  rows: 1000000
  rounds: 3000
  rate: null
  crosses: 40
  min_count: 1
  max_fields: null
points:
  base_score: 600.0
  base_odds: 50.0
  to_double: 20.0
gate:
  promote: auto
  min_gain: 0.0
  auc_risk: 0.005
  rmse_risk: 0.01
  logloss_rise: 0.01
  logloss_wins_ties: true
  calibration: 0.1
  max_refusals: null
