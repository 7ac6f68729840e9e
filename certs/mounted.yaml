# Chart values for a certificate of your own. See docs/installing.md#certificates.
# Add its CA with --set-file certificates.mounted.caBundle=ca.crt
certificates:
  mode: mounted
  mounted:
    secretName: evenkeel-serving
