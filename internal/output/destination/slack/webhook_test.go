package slack

import "testing"

func TestOnlySlackGetsBlocks(t *testing.T) {
	for host, want := range map[string]bool{"Hooks.Slack.com:443": true, "hooks.slack-gov.com": true, "notslack.com": false, "chat.example": false} {
		if got := len(layOut(content{title: "t"}, "", "https://"+host+"/x").Blocks) > 0; got != want {
			t.Errorf("%s gets blocks: %v", host, got)
		}
	}
}
