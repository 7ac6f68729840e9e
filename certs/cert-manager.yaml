# Chart values that leave the certificate to cert-manager. See docs/installing.md#certificates.
certificates:
  mode: cert-manager
  # Without an issuerRef the chart creates a CA issuer of its own.
  # certManager:
  #   issuerRef: { name: company-ca, kind: ClusterIssuer }
