# Merge this into Argo CD's own argocd-cm, once, and set `evenkeel.dev/chart-noise: hold` on a namespace:
#
#   kubectl -n argocd apply --server-side --field-manager=evenkeel-setup -f examples/argo-cd/argocd-cm.yaml
#
# That refuses to replace a value of your own. Add these entries to its lists then. See docs/deploy-tools.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  labels:
    app.kubernetes.io/part-of: argocd
data:
  resource.customizations.ignoreDifferences.all: |
    # Evenkeel lists the values that it holds under this field manager.
    managedFieldsManagers:
      - evenkeel
    # Where all of a pod's annotations in git are held, Argo CD is left with none, and concludes that the
    # whole map has to go. These entries keep the annotations that are not from git out of that comparison.
    jqPathExpressions:
      # Evenkeel's stamp.
      - .spec.template.metadata.annotations["evenkeel.dev/checksum"]?
      # Under client-side apply, also the others, such as that of `kubectl rollout restart`.
      - >-
        select([.metadata.managedFields[]? | select(.operation == "Apply") | .manager]
        | index("evenkeel") and (index("argocd-controller") | not))
        | (.metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]
        | fromjson | .spec.template.metadata.annotations // {}) as $git
        | .spec.template.metadata.annotations | .[keys[] | select(in($git) | not)]
      # The map, once it is empty.
      - .spec.template.metadata.annotations? | select(. == {})
