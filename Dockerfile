# An exact version: 24.17.0 and 24.18.0 reject a certificate for an IPv6 address, such as an API server's
# (https://github.com/nodejs/node/issues/64144). scripts/tools.txt pins the same one for the tests.
# The bundle is the same for every platform, so this stage runs on the builder's own and never under emulation.
FROM --platform=$BUILDPLATFORM node:24.16.0-alpine AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.js scripts/
COPY charts/evenkeel/files/access.json charts/evenkeel/files/
COPY src src/
RUN npm run build

# dist/ is a bundle, so the image needs no node_modules. package.json marks its files as ES modules.
FROM node:24.16.0-alpine
WORKDIR /app
COPY --from=build /src/package.json ./
COPY --from=build /src/dist dist/
# A number, since the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
EXPOSE 10250 8080
ENTRYPOINT ["node", "/app/dist/evenkeel.js"]
CMD ["serve"]
