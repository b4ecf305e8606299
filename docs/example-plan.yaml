# A plan that needs no agent: oyakata run docs/example-plan.yaml
# It changes no file. To have an agent do a step, set its worker and write its prompt in words.
worker: shell

steps:
  - name: list
    prompt: find . -type f -not -path '*/.*' | head -n 5000

  # These two run side by side. A script finds the ids of the tasks before it in OYAKATA_DEPENDS_ON.
  - name: count
    depends_on: [list]
    prompt: echo "$(oyakata result $OYAKATA_DEPENDS_ON | grep -c .) files"

  - name: commonest
    depends_on: [list]
    prompt: |
      kind=$(oyakata result $OYAKATA_DEPENDS_ON | sed -n 's/.*\(\.[A-Za-z0-9]*\)$/\1/p' | sort | uniq -c | sort -rn | awk 'NR == 1 {print $2}')
      echo "most often ${kind:-without an extension}"

  - name: report
    depends_on: [count, commonest]
    prompt: |
      set -- $OYAKATA_DEPENDS_ON
      summary="This project has $(oyakata result $1), $(oyakata result $2)."
      oyakata post "$summary"
      echo "$summary"
