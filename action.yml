name: sitegen
description: Runs your tests, then gives a report, a job summary, annotations, a gate and a docs site.

inputs:
  command:
    description: The test command. It runs with no shell. Leave it out if the tests have already run.
    default: ""
  results:
    description: Result files, directories or globs, one on each line. Not needed for a runner that sitegen knows.
    default: ""
  exit-code:
    description: How the tests exited, if they have already run. Any word but 0 or "success" makes the run red.
    default: "0"
  expect-shards:
    description: How many jobs should have given results. With fewer, the run is red.
    default: ""
  known-issues:
    description: A file of known issues.
    default: ""
  covers:
    description: Whether a pull request records line coverage, which makes the tests slower. "always" includes every push.
    default: "true"
  coverage:
    description: Coverage files or globs, one on each line, for tests that have already run.
    default: ""
  min-changed-coverage:
    description: On a pull request, the percentage of the changed lines that passing tests must have run.
    default: ""
  comment:
    description: 'Whether to keep the review in one comment on the pull request. It needs `pull-requests: write`.'
    default: "false"
  site:
    description: The directory with sitegen.toml. On the default branch, the site is built and uploaded for Pages.
    default: ""
  site-url:
    description: Where the site is published, if that is not https://OWNER.github.io/REPOSITORY. It has the history.
    default: ""
  artifact-name:
    description: The name of the report's artifact. Each job of a matrix needs its own.
    default: sitegen-report
  working-directory:
    description: Where all of this runs.
    default: .
  gate:
    description: Whether this step fails when `sitegen check` does, or `min-changed-coverage` is not met.
    default: "true"

outputs:
  site:
    description: '"true" if a site was uploaded for actions/deploy-pages.'
    value: ${{ steps.site.outputs.built }}
  site-artifact:
    description: The name of the site's artifact, for the artifact_name input of actions/deploy-pages.
    value: ${{ steps.site.outputs.artifact }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.14"
        update-environment: false # Your tests keep their own Python.

    - name: Install sitegen
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/sitegen"
        "$PYTHON" -m venv "$home/python"
        scripts="$home/python/$([ -d "$home/python/Scripts" ] && echo Scripts || echo bin)"
        wheel=$(find "$GITHUB_ACTION_PATH" -maxdepth 1 -name 'story_sitegen-*.whl' | sort | tail -n 1)
        "$scripts/python" -m pip install --quiet --disable-pip-version-check "${wheel:-$GITHUB_ACTION_PATH}"
        echo "SITEGEN=$scripts/sitegen" >> "$GITHUB_ENV"

    - uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/sitegen/history.json
        key: sitegen-history-${{ inputs.artifact-name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: sitegen-history-${{ inputs.artifact-name }}-

    # GitHub evicts a cache after 7 days without use. The site has the same file.
    - id: history
      name: Restore the history from the site
      if: ${{ inputs.site != '' || inputs.site-url != '' }}
      shell: bash
      env:
        SITE_URL: ${{ inputs.site-url }}
      run: |
        history="$RUNNER_TEMP/sitegen/history.json"
        [ ! -f "$history" ] || exit 0
        host="$GITHUB_REPOSITORY_OWNER.github.io" name="${GITHUB_REPOSITORY#*/}"
        shopt -s nocasematch
        if [[ "$name" == "$host" ]]; then name=""; fi
        url="${SITE_URL:-https://$host/$name}"
        status=$(curl --silent --location --retry 2 --max-time 60 --output "$history" --write-out '%{http_code}' \
          --url "${url%/}/history.json") || status=000
        if [ "$status" != 200 ] || ! grep -q sitegen-history "$history"; then
          rm -f "$history"
          # Only a server's fault suggests that there is a history, which a new site would overwrite.
          case "$status" in 000 | 429 | 5*) echo "unreachable=true" >> "$GITHUB_OUTPUT" ;; esac
          echo "Found no history at the site (HTTP $status)."
        fi

    # Suspects are found among the commits since a test last passed, and a review needs the base branch.
    # actions/checkout fetches only one commit.
    - name: Fetch recent commits
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        [ "$(git rev-parse --is-shallow-repository 2> /dev/null)" = true ] || exit 0
        export GIT_TERMINAL_PROMPT=0
        fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
        [ -z "$GITHUB_BASE_REF" ] ||
          "${fetch[@]}" --depth=200 origin "+refs/heads/$GITHUB_BASE_REF:refs/remotes/origin/$GITHUB_BASE_REF" ||
          echo "::notice::The base branch could not be fetched."
        "${fetch[@]}" --deepen=200 origin "$(git rev-parse HEAD)" ||
          echo "::notice::Earlier commits could not be fetched, so the report names no suspects."

    - name: Run the tests and write the report
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        RESULTS: ${{ inputs.results }}
        EXIT_CODE: ${{ inputs.exit-code }}
        SHARDS: ${{ inputs.expect-shards }}
        KNOWN_ISSUES: ${{ inputs.known-issues }}
        SITE: ${{ inputs.site }}
        COVERS: ${{ inputs.covers }}
        COVERAGE: ${{ inputs.coverage }}
        MINIMUM: ${{ inputs.min-changed-coverage }}
      run: |
        home="$RUNNER_TEMP/sitegen" results=() reading=() config=()
        rm -rf "$home/failed" "$home/out"
        if [ "$(grep -c '[^\\[:space:]][[:space:]]*$' <<< "$COMMAND")" -gt 1 ]; then
          echo "::error::The input 'command' has several lines. Give one command, and run the others in steps before it."
          exit 1
        fi
        while IFS= read -r line; do [ -z "$line" ] || results+=("$line"); done <<< "$RESULTS"
        if [ -n "$COMMAND" ]; then
          words=() options=() code=0
          # xargs splits on spaces and quotes, and expands nothing.
          while IFS= read -r -d '' word; do words+=("$word"); done < <(xargs printf '%s\0' <<< "${COMMAND//\\$'\n'/ }")
          for pattern in "${results[@]}"; do options+=("--results=$pattern"); done
          if [[ $COVERS == always || ($COVERS == true && -n $GITHUB_BASE_REF && -z $COVERAGE) ]]; then options+=(--covers); fi
          "$SITEGEN" run "${options[@]}" -- "${words[@]}" || code=$?
          results=()
        else
          case "$EXIT_CODE" in success) code=0 ;; cancelled) code=130 ;; "" | *[!0-9]*) code=1 ;; *) code=$EXIT_CODE ;; esac
        fi
        echo "SITEGEN_EXIT_CODE=$code" >> "$GITHUB_ENV"
        reading+=("--exit-code=$code")
        [ -z "$SHARDS" ] || reading+=("--expect-shards=$SHARDS")
        [ -z "$KNOWN_ISSUES" ] || reading+=("--known-issues=$KNOWN_ISSUES")
        [ ! -f "$SITE/sitegen.toml" ] || config+=("--config=$SITE/sitegen.toml")
        "$SITEGEN" format --format html,github-summary,github-annotations --output-dir "$home/out" --output-name report \
          --history-file "$home/history.json" "${config[@]}" "${reading[@]}" -- "${results[@]}"
        cat "$home/out/report.github-summary.md" >> "$GITHUB_STEP_SUMMARY"
        cat "$home/out/report.github-annotations.txt"
        "$SITEGEN" check "${reading[@]}" -- "${results[@]}" > "$home/check.txt" || touch "$home/failed"

        [ -n "$GITHUB_BASE_REF" ] || exit 0
        review=(--output-dir "$home/out" --github-annotations ${MINIMUM:+"--min-changed-coverage=$MINIMUM"})
        while IFS= read -r line; do [ -z "$line" ] || review+=("--coverage=$line"); done <<< "$COVERAGE"
        echo >> "$home/check.txt"
        # Without a minimum, the review only informs, so a failure to write it does not fail the job.
        "$SITEGEN" review "--base-ref=origin/$GITHUB_BASE_REF" "${review[@]}" "${config[@]}" "${reading[@]}" \
          -- "${results[@]}" >> "$home/check.txt" 2>&1 || [ -z "$MINIMUM" ] || touch "$home/failed"
        if [ -f "$home/out/review.md" ]; then
          { echo; cat "$home/out/review.md"; } >> "$GITHUB_STEP_SUMMARY"
          cat "$home/out/review.github-annotations.txt"
        else
          echo "::warning::The change could not be reviewed. The reason is in the log of the last step."
        fi

    - uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ runner.temp }}/sitegen/out/*.html

    - name: Comment on the pull request
      if: ${{ inputs.comment == 'true' && github.event.pull_request.number != '' }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        MARKER: <!-- ${{ inputs.artifact-name }} -->
      run: |
        out="$RUNNER_TEMP/sitegen/out" issues="repos/$GITHUB_REPOSITORY/issues"
        [ -f "$out/review.md" ] || echo "The latest commit could not be reviewed." > "$out/review.md"
        { echo "$MARKER"; cat "$out/review.md"; } > "$out/comment.md"
        filter='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
        if ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$filter"); then
          request=(--method POST "$issues/$NUMBER/comments")
          [ -z "$ids" ] || request=(--method PATCH "$issues/comments/${ids%%$'\n'*}")
          if gh api --silent "${request[@]}" --field "body=@$out/comment.md"; then exit 0; fi
        fi
        echo "::notice::The review is only in the summary. A comment needs 'pull-requests: write', which a fork lacks."

    - id: site
      name: Build the site
      if: ${{ inputs.site != '' && github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SITE: ${{ inputs.site }}
        SHARDS: ${{ inputs.expect-shards }}
        KNOWN_ISSUES: ${{ inputs.known-issues }}
        UNREACHABLE: ${{ steps.history.outputs.unreachable }}
      run: |
        if [ -n "$UNREACHABLE" ]; then
          echo "::error::The site's history could not be fetched, so the site is left as it is. Run this job again."
          exit 1
        fi
        home="$RUNNER_TEMP/sitegen"
        "$SITEGEN" build --output "$home/site" --history-file "$home/history.json" --exit-code "$SITEGEN_EXIT_CODE" \
          ${SHARDS:+"--expect-shards=$SHARDS"} ${KNOWN_ISSUES:+"--known-issues=$KNOWN_ISSUES"} -- "$SITE"
        echo "built=true" >> "$GITHUB_OUTPUT"
        # The artifacts of earlier attempts remain, and actions/deploy-pages refuses two with one name.
        artifact=github-pages
        [ "${GITHUB_RUN_ATTEMPT:-1}" = 1 ] || artifact+="-$GITHUB_RUN_ATTEMPT"
        echo "artifact=$artifact" >> "$GITHUB_OUTPUT"

    - if: ${{ steps.site.outputs.built == 'true' }}
      uses: actions/upload-pages-artifact@v5
      with:
        name: ${{ steps.site.outputs.artifact }}
        path: ${{ runner.temp }}/sitegen/site

    - if: ${{ steps.history.outputs.unreachable != 'true' && github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/sitegen/history.json
        key: sitegen-history-${{ inputs.artifact-name }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Check the results
      shell: bash
      env:
        GATE: ${{ inputs.gate }}
      run: |
        cat "$RUNNER_TEMP/sitegen/check.txt"
        [ "$GATE" = false ] || [ ! -f "$RUNNER_TEMP/sitegen/failed" ]
