version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # Examples defer Close as users do.
      - path: example.*_test\.go
        linters: [errcheck]
        source: defer .*Close\(\)
formatters:
  enable: [gofmt]
