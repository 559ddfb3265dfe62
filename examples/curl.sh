#!/bin/sh
# Proposes a mail, waits for the review, and revises it when asked. Needs curl and jq.
set -eu

api() {
    path=$1
    shift
    curl --silent --show-error --fail-with-body "$COUNTERSIGN_URL/v1$path" \
        --header "Authorization: Bearer $COUNTERSIGN_KEY" "$@"
}
field() { printf '%s' "$proposal" | jq --raw-output "$1 // empty"; }

propose() {
    proposal=$(jq --null-input --argjson mail "$1" --arg supersedes "$2" '{
        kind: "email.send", arguments: $mail, supersedes: $supersedes
    }' | api /proposals --header 'Content-Type: application/json' --data-binary @-) || {
        printf '%s\n' "$proposal" >&2
        exit 1
    }
    echo "Review it at $(field .review_url)"
}

propose '{"to": ["Jo Li <jo@example.com>"], "subject": "Your refund", "text": "Your refund is on its way."}' ""
while :; do
    case "$(field .status)/$(field .reason.code)" in
    pending/* | approved/* | executing/* | superseded/*)
        proposal=$(api "/proposals/$(field '.superseded_by // .id')?wait=50")
        ;;
    rejected/changes_requested)
        # Your model would write the new draft here, from the stored mail, which has the reviewer's edits.
        mail=$(api "/proposals/$(field .id)/arguments" | jq --arg feedback "$(field .reason.message)" \
            '{to, cc, bcc, subject, text: "\(.text) (Revised for: \($feedback))"}')
        propose "$mail" "$(field .id)"
        ;;
    *) break ;;
    esac
done
echo "$(field .status) $(field .reason.message)"
