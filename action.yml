name: Infrawise lint
description: Finds Lambda, queue and stream settings that lose, duplicate or stall messages, before they deploy.
branding:
  icon: inbox
  color: blue
inputs:
  paths:
    description: Files or folders, one a line.
    default: .
  fail-on:
    description: high, medium or low. Empty for no gate.
    default: high
  baseline:
    description: A JSON report. Only what is new or worse than it counts.
    default: ""
  sarif:
    description: Also write SARIF to this file.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/infrawise"
        "$RUNNER_TEMP/infrawise/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[terraform]"
    - shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        SARIF: ${{ inputs.sarif }}
      run: |
        infrawise="$RUNNER_TEMP/infrawise/bin/infrawise"
        report="$RUNNER_TEMP/infrawise.json"
        paths=()
        while IFS= read -r path; do [ -z "$path" ] || paths+=("$path"); done <<< "$PATHS"
        "$infrawise" lint --allow-incomplete --output "$report" ${BASELINE:+--baseline "$BASELINE"} -- "${paths[@]}"
        "$infrawise" render "$report" --allow-incomplete --format markdown >> "$GITHUB_STEP_SUMMARY"
        [ -z "$SARIF" ] || "$infrawise" render "$report" --allow-incomplete --format sarif --output "$SARIF"
        "$infrawise" render "$report" --format github ${FAIL_ON:+--fail-on "$FAIL_ON"}
