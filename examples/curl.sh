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
    proposal=$(jq --null-input --arg text "$1" --arg supersedes "$2" '{
        kind: "email.send",
        arguments: {to: ["Jo Li <jo@example.com>"], subject: "Your refund", text: $text},
        supersedes: $supersedes
    }' | api /proposals --header 'Content-Type: application/json' --data-binary @-) || {
        printf '%s\n' "$proposal" >&2
        exit 1
    }
    echo "Review it at $(field .review_url)"
}

propose "Your refund is on its way." ""
while :; do
    case "$(field .status)/$(field .reason.code)" in
    pending/* | approved/* | executing/* | superseded/*)
        proposal=$(api "/proposals/$(field '.superseded_by // .id')?wait=50")
        ;;
    rejected/changes_requested)
        # Your model would write the new draft here.
        propose "Your refund is on its way. (Revised for: $(field .reason.message))" "$(field .id)"
        ;;
    *) break ;;
    esac
done
echo "$(field .status) $(field .reason.message)"
