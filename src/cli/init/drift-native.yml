      # Install what the servers need before this step.
      - name: flowpin
        uses: %ACTION%
        with:
          mode: drift
          issue: true
          allow-stdio: true
