# For `pi install` of a user who has Pi use pnpm, which does not read `workspaces` in package.json.
packages: [scripts]
