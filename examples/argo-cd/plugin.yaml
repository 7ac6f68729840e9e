# An Argo CD config management plugin that renders a Helm chart through `evenkeel render`.
# Mount it at /home/argocd/cmp-server/config/plugin.yaml in a sidecar of argocd-repo-server.
# docs/plan-and-render.md shows how an Application passes its values.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: evenkeel
spec:
  parameters:
    static:
      - name: release-name
        title: Release name
      - name: value-files
        title: Values files, relative to the chart
        collectionType: array
      - name: values
        title: Values, as YAML
      - name: set
        title: Single values, each NAME=VALUE
        collectionType: array
  init:
    command: [bash, -euo, pipefail, -c]
    args:
      - |
        dependencies=$(helm dependency list --max-col-width=1000)
        grep -qE 'missing|wrong version' <<<"$dependencies" || exit 0
        # Helm follows Chart.lock only to repositories that it knows.
        HELM_REPOSITORY_CACHE=$(mktemp -d)
        trap 'rm -rf "$HELM_REPOSITORY_CACHE"' EXIT
        export HELM_REPOSITORY_CACHE HELM_REPOSITORY_CONFIG=$HELM_REPOSITORY_CACHE/repositories.yaml
        count=0
        for url in $(cut -f3 <<<"$dependencies" | sed -n '/^http/p'); do
          helm repo add "repository-$((++count))" "$url"
        done
        helm dependency build
  generate:
    # Without pipefail, a failed `helm template` gives an empty stream, and Argo CD may prune everything.
    command: [bash, -euo, pipefail, -c]
    args:
      - |
        flags=(--namespace="$ARGOCD_APP_NAMESPACE" --include-crds)
        flags+=(--kube-version="$KUBE_VERSION" --api-versions="$KUBE_API_VERSIONS")

        repository=${PWD%"$(realpath -ms "/$ARGOCD_APP_SOURCE_PATH")"}
        for ((i = 0; ; i++)); do
          name=PARAM_VALUE_FILES_$i
          [[ -v $name ]] || break
          file=$(realpath -e -- "${!name}")
          # Helm would read a comma as the start of another path.
          if [[ $file != "$repository"/* || $file == *,* ]]; then
            echo "The values file ${!name} must be in the repository, and have no comma in its path." >&2
            exit 1
          fi
          flags+=(--values="$file")
        done
        flags+=(--values=-)
        for ((i = 0; ; i++)); do
          name=PARAM_SET_$i
          [[ -v $name ]] || break
          flags+=(--set="${!name}")
        done

        # An Application outside Argo CD's own namespace is called NAMESPACE_NAME here.
        helm template "${flags[@]}" -- "${PARAM_RELEASE_NAME:-${ARGOCD_APP_NAME#*_}}" . <<<"${PARAM_VALUES:-}" |
          evenkeel render --namespace="$ARGOCD_APP_NAMESPACE" --drop-chart-checksums \
            --key-file="${EVENKEEL_KEY_FILE:-/etc/evenkeel/key}"
