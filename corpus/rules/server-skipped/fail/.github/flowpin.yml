servers:
  git: {skip: Needs a person to sign in}
