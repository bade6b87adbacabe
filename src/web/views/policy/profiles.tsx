import { client } from "../../live.ts";
import { Card, Empty, Loaded } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { ProfileSettings, Settings } from "../../parts/policy.tsx";
import { ofType, useQuery } from "../../query.ts";
import { Named } from "./named.tsx";
import { useProfiles } from "./profile-choice.tsx";

export function Profiles() {
  const automation = useProfiles();
  const safety = useQuery(() => client.call("safety_profile.list"), [], { on: ofType("profile") });
  return (
    <>
      <Card title="Automation profiles">
        <Loaded query={automation}>
          {({ profiles }) =>
            profiles.map((profile) => {
              const summary = (
                <>
                  <Named {...profile} />
                  <small>{profile.built_in ? "built in" : `extends ${profile.extends}`}</small>
                </>
              );
              return (
                <Fold key={profile.name} id={profile.name} kind="named" summary={summary}>
                  {() => <ProfileSettings profile={profile} />}
                </Fold>
              );
            })
          }
        </Loaded>
      </Card>
      <Card title="Safety profiles">
        {safety.value?.profiles.length === 0 && <Empty>None has been added.</Empty>}
        <Loaded query={safety}>
          {({ profiles }) =>
            profiles.map(({ name, description, ...settings }) => (
              <Fold
                key={name}
                id={`safety:${name}`}
                kind="named"
                summary={<Named name={name} description={description} />}
              >
                {() => <Settings title="Safety" of={settings} />}
              </Fold>
            ))
          }
        </Loaded>
      </Card>
    </>
  );
}
