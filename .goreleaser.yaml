# goreleaser release --snapshot --clean builds everything into dist/.
version: 2
project_name: feedweir
dist: dist

builds:
  - main: ./cmd/feedweir
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X feedweir/cmd/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files: [LICENSE, README*, docs/*.md, docs/deploy/*.*]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The feedweir authors
    license: MIT
    section: web
    description: |-
      caching feed proxy that speaks WebSub both ways
      feedweir stands between feed readers and publishers. Publishers see one
      polite client, and readers miss nothing.
    dependencies: [adduser, ca-certificates, init-system-helpers]
    contents:
      - src: docs/deploy/feedweir.service
        dst: /lib/systemd/system/feedweir.service
        file_info: {mode: 0644}
      - src: docs/deploy/feedweir.env
        dst: /etc/default/feedweir
        type: config|noreplace
        file_info: {mode: 0600} # it may come to hold passwords
      - src: LICENSE
        dst: /usr/share/doc/feedweir/copyright
      - src: docs/*.md
        dst: /usr/share/doc/feedweir/
      - src: docs/deploy/*.*
        dst: /usr/share/doc/feedweir/deploy/
    scripts:
      postinstall: docs/deploy/debian/postinst
      preremove: docs/deploy/debian/prerm
      postremove: docs/deploy/debian/postrm

# The commit's time makes later snapshots sort higher, so that apt takes them as upgrades.
snapshot:
  version_template: "{{ .Version }}+git{{ .CommitTimestamp }}.{{ .ShortCommit }}"

checksum:
  name_template: checksums.txt

# Nothing is published: the files in dist/ are the release.
changelog:
  disable: true
release:
  disable: true
