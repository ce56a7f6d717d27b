# A tag vVERSION is built and published. Started by hand, this builds and checks, and publishes
# nothing, unless it is started on a published tag with rows to add.
# Any job can be run again. Once the release is out, that only finishes the index and PyPI.
# docs/contributing/releasing.md explains each job and switch.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      add:
        description: Rows to add to this tag's published version, such as linux-x86_64/cuda12

permissions: {}

# Whatever publishes extends the index of the release before it.
concurrency:
  group: release-${{ github.event_name == 'push' || inputs.add != '' }}

defaults:
  run:
    shell: bash

env:
  ADD: ${{ inputs.add }}
  INDEX_URL: ${{ vars.INDEX_URL || format('https://{0}.github.io/{1}', github.repository_owner, github.event.repository.name) }}
  NEWEST: max_by(.publishedAt).tagName // ""
  PUBLISH: ${{ github.event_name == 'push' || inputs.add != '' }}
  # An addition is a release of its own, so that no published one changes.
  RELEASE: ${{ inputs.add != '' && format('added-{0}-to-{1}', github.run_number, github.ref_name) || github.ref_name }}

jobs:
  start:
    name: Core, source and chat page
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    outputs:
      published: ${{ steps.listing.outputs.published }}
      rows: ${{ steps.matrix.outputs.rows }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: bash .github/install.sh
      - run: llama-build matrix --check
      - id: listing
        if: env.PUBLISH == 'true'
        run: bash .github/fetch-listing.sh
        env:
          GH_TOKEN: ${{ github.token }}
      - if: steps.listing.outputs.published != 'true'
        run: llama-build release start --tag "$TAG" --add "$ADD" ${PREVIOUS:+--previous=wheels.json}
        env:
          PREVIOUS: ${{ steps.listing.outputs.release }}
          TAG: ${{ env.PUBLISH == 'true' && github.ref_name || '' }}
      - id: matrix
        run: llama-build release rows --add "$ADD" --json | jq -r '"rows=\(tojson)"' >> "$GITHUB_OUTPUT"
      - if: steps.listing.outputs.published != 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: built-core
          path: dist/*.whl
          overwrite: true
      - if: env.ADD == '' && steps.listing.outputs.published != 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: built-source
          path: dist/*.tar.gz
          overwrite: true
      - if: steps.listing.outputs.published != 'true'
        run: llama-build chat-page --out chat-page
      - if: steps.listing.outputs.published != 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: chat-page
          path: chat-page
          overwrite: true

  build:
    name: Build ${{ matrix.backend }} for ${{ matrix.platform }}
    needs: start
    if: needs.start.outputs.published != 'true'
    runs-on: ${{ matrix.runner }}
    # The most that a hosted runner allows.
    timeout-minutes: 360
    continue-on-error: ${{ matrix.release == 'optional' }}
    # The key, or the way to it, is a secret of this environment, which no other job enters.
    environment: ${{ (vars.AUTHENTICODE_COMMAND || vars.AUTHENTICODE_CERTIFICATE) != '' && startsWith(matrix.platform, 'windows') && 'signing' || '' }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.start.outputs.rows) }}
    env:
      BACKEND: ${{ matrix.backend }}
      PLATFORM: ${{ matrix.platform }}
      SIGN: ${{ (vars.AUTHENTICODE_COMMAND || vars.AUTHENTICODE_CERTIFICATE) != '' && startsWith(matrix.platform, 'windows') }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: bash .github/install.sh
      - run: bash .github/prepare-runner.sh build
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: chat-page
          path: ${{ runner.temp }}/chat-page
      - name: Prepare signing with a key file
        if: env.SIGN == 'true' && vars.AUTHENTICODE_COMMAND == ''
        run: bash .github/prepare-signing.sh
        env:
          CERTIFICATE: ${{ vars.AUTHENTICODE_CERTIFICATE }}
          KEY: ${{ secrets.AUTHENTICODE_KEY }}
      - run: llama-build release build "$BACKEND" --platform "$PLATFORM" ${DIRECT:+--direct} ${CACHED:+--cached}
        # Before the job's own limit, so that the log is still kept.
        timeout-minutes: 345
        env:
          CACHED: ${{ vars.BUILD_CACHED == 'true' || '' }}
          DIRECT: ${{ vars.BUILD_DIRECT == 'true' || '' }}
          LLAMA_BUILD_CACHE: ${{ runner.temp }}/c
          LLAMA_BUILD_CHAT_PAGE: ${{ runner.temp }}/chat-page
          LLAMA_BUILD_SIGN_CERTIFICATE: ${{ env.SIGN == 'true' && format('{0}/certificate.pem', runner.temp) || '' }}
          LLAMA_BUILD_SIGN_COMMAND: ${{ env.SIGN == 'true' && vars.AUTHENTICODE_COMMAND || '' }}
          LLAMA_BUILD_SIGN_KEY: ${{ runner.temp }}/key.pem
          LLAMA_BUILD_SIGN_SECRET: ${{ env.SIGN == 'true' && secrets.AUTHENTICODE_SECRET || '' }}
          LLAMA_BUILD_SIGN_TIMESTAMP: ${{ vars.AUTHENTICODE_TIMESTAMP }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: built-natives-${{ matrix.platform }}-${{ matrix.backend }}
          path: dist/*.whl
          overwrite: true
      - if: failure()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: log-${{ matrix.platform }}-${{ matrix.backend }}
          path: |
            ${{ runner.temp }}/c/logs/${{ matrix.backend }}-${{ matrix.platform }}-*.log
            ${{ runner.temp }}/c/fresh/*/cache/logs/*.log
          if-no-files-found: ignore
          overwrite: true

  # From here on, each job states its own condition: by default, one failed row would skip them all.
  smoke:
    name: Smoke ${{ matrix.backend }} on ${{ matrix.platform }}
    needs: [start, build]
    if: ${{ !cancelled() && needs.start.result == 'success' && needs.start.outputs.published != 'true' }}
    runs-on: ${{ matrix.smoke_runner }}
    timeout-minutes: 90
    continue-on-error: ${{ matrix.release == 'optional' }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.start.outputs.rows) }}
    env:
      BACKEND: ${{ matrix.backend }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: bash .github/install.sh --group convert
      - run: bash .github/prepare-runner.sh smoke
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: built-{core,natives-${{ matrix.platform }}-*}
          merge-multiple: true
          path: dist
      - run: llama-build release smoke "$BACKEND" --platform "$PLATFORM" --wheels dist --passed passed
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: passed-${{ matrix.platform }}-${{ matrix.backend }}
          path: passed/*.json
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: evidence-${{ matrix.platform }}-${{ matrix.backend }}
          path: docs/evidence/${{ matrix.platform }}.${{ matrix.backend }}.json
          overwrite: true

  assemble:
    name: Choose the rows, audit them, write the index
    needs: [start, smoke]
    if: ${{ !cancelled() && needs.start.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      previous: ${{ steps.listing.outputs.release }}
      published: ${{ steps.listing.outputs.published }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: bash .github/install.sh
      - id: listing
        if: env.PUBLISH == 'true'
        run: bash .github/fetch-listing.sh
        env:
          GH_TOKEN: ${{ github.token }}
      - if: steps.listing.outputs.published != 'true'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: built-*
          merge-multiple: true
          path: dist
      - if: steps.listing.outputs.published != 'true'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: passed-*
          merge-multiple: true
          path: passed
      - if: steps.listing.outputs.published != 'true'
        env:
          ASSETS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ env.RELEASE }}
          PREVIOUS: ${{ steps.listing.outputs.release }}
          SIGNED: ${{ vars.AUTHENTICODE_COMMAND || vars.AUTHENTICODE_CERTIFICATE }}
        run: >-
          llama-build release assemble --add "$ADD" --wheels dist --passed passed --out staged
          --url "$INDEX_URL" --base-url "$ASSETS" --link-dependencies --summary "$GITHUB_STEP_SUMMARY"
          ${PREVIOUS:+--previous=wheels.json} ${SIGNED:+--signed}
      - if: steps.listing.outputs.published != 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: staged
          path: |
            staged/assets
            staged/notes.md
          compression-level: 0
          overwrite: true

  # The jobs that may write install nothing, and run none of the builder's code.
  attest:
    name: Attest
    needs: assemble
    if: ${{ !cancelled() && needs.assemble.result == 'success' && needs.assemble.outputs.published != 'true' && (github.event_name == 'push' || inputs.add != '') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write # stores the attestations
      id-token: write # signs them
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: staged
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-path: |
            assets/1-other/*-source.tar.gz
            assets/2-natives/*.whl
            assets/3-core/*.whl

  publish:
    name: Publish the files
    needs: [assemble, attest]
    if: ${{ !cancelled() && needs.attest.result == 'success' }}
    runs-on: ubuntu-24.04
    # Long enough to wait out an hourly rate limit.
    timeout-minutes: 120
    environment: release
    permissions:
      contents: write # creates the release
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: .github
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: staged
          path: staged
      - run: python3 -I .github/publish.py staged
        env:
          GH_TOKEN: ${{ github.token }}
          PREVIOUS: ${{ needs.assemble.outputs.previous }}

  # These take their files from the release: what a repeated run has built may differ from it.
  index:
    name: Publish the index
    needs: [assemble, publish]
    if: ${{ !cancelled() && (needs.publish.result == 'success' || needs.assemble.outputs.published == 'true') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: write # starts index.yml
      contents: read
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - run: gh workflow run index.yml
      - name: Wait until the index lists this release
        run: |
          newest=$(gh release list --exclude-drafts --limit 1000 --json tagName,publishedAt --jq "$NEWEST")
          gh release download "$newest" --pattern wheels.json
          for _ in {1..80}; do
            if curl --silent --location "${INDEX_URL%/}/wheels.json" | cmp --silent - wheels.json; then exit 0; fi
            sleep 15
          done
          echo "::error::$INDEX_URL does not serve this release. See the run of index.yml, then run this job again."
          exit 1

  pypi-natives:
    name: Publish the natives to PyPI
    needs: [assemble, publish]
    if: ${{ !cancelled() && (needs.publish.result == 'success' || needs.assemble.outputs.published == 'true') && vars.PUBLISH_TO_PYPI == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: pypi
    permissions:
      contents: read
      id-token: write # trusted publishing
    steps:
      - run: gh release download "$RELEASE" --pattern '*_natives_*.whl' --dir dist
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
        with:
          # So that the job can run again after a partial upload.
          skip-existing: true

  pypi-core:
    name: Publish the core to PyPI
    needs: pypi-natives
    if: ${{ !cancelled() && needs.pypi-natives.result == 'success' && github.event_name == 'push' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: pypi
    permissions:
      contents: read
      id-token: write # trusted publishing
    steps:
      # The release also hosts the core's dependencies. SHA256SUMS lists only what is ours.
      - run: |
          gh release download "$RELEASE" --pattern SHA256SUMS
          core=$(grep --only-matching '[^ ]*-any\.whl$' SHA256SUMS)
          gh release download "$RELEASE" --pattern "$core" --dir dist
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
        with:
          skip-existing: true
